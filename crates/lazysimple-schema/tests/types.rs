//! Type strings and column lists.

use lazysimple_schema::{parse_columns, parse_type};

#[test]
fn types_print_as_hive_does() {
    for (text, printed) in [
        ("INTEGER", "int"),
        ("double  precision", "double"),
        ("DECIMAL", "decimal(10,0)"),
        ("numeric( 9 )", "decimal(9,0)"),
        ("TIMESTAMP WITH LOCAL TIME ZONE", "timestamp with local time zone"),
        ("Map < String , Array<Char(3)>>", "map<string,array<char(3)>>"),
        ("struct<a : int comment 'x>y', `b``c`:date>", "struct<a:int,`b``c`:date>"),
        ("struct<user-id:int,first name:string>", "struct<`user-id`:int,`first name`:string>"),
        ("uniontype<int,struct<a:int>>", "uniontype<int,struct<a:int>>"),
        ("row(a varchar, \"b c\" array(real))", "struct<a:string,`b c`:array<double>>"),
    ] {
        let parsed = parse_type(text).unwrap();
        assert_eq!(parsed.to_string(), printed);
        assert_eq!(parse_type(printed).unwrap().to_string(), printed);
    }
}

#[test]
fn column_lists_have_several_spellings() {
    let expected = parse_columns("id bigint, tags array<string>").unwrap();
    assert_eq!(expected.iter().map(|c| &*c.name).collect::<Vec<_>>(), ["id", "tags"]);
    for text in [
        "struct<id:bigint,tags:array<string>>",
        "id:bigint,tags:array<string>",
        "(`id` BIGINT NOT NULL, -- the key: unique\r\n tags ARRAY<STRING>)",
        "\u{feff}id bigint, tags array<string>,\n",
    ] {
        assert_eq!(parse_columns(text).unwrap(), expected, "{text}");
    }
}

#[test]
fn errors_point_at_the_spot() {
    for (text, spot, message) in [
        ("a int, b long", "long", "unknown type `long`; Hive calls it `bigint`"),
        ("a int, A string", "A", "the name `A` is used twice"),
        ("a array<int", "", "expected `>`, but the text ends"),
        ("a map<array<int>,int>", "array<int>", "a map's keys must be of a primitive type"),
        ("a decimal(39,2)", "39", "expected a precision from 1 to 38, found `39`"),
        ("a decimal(5,6)", "6", "expected a scale from 0 to 5, found `6`"),
        ("a int b int", "b", "expected `,` or the end of the columns, found `b`"),
        ("`a int", "`", "this quote is never closed"),
        ("a, b", ",", "expected a type, found `,`"),
    ] {
        let error = parse_columns(text).unwrap_err();
        assert_eq!((&text[error.span()], error.message()), (spot, message));
    }
    assert!(
        parse_columns("a int,\n  é x").unwrap_err().to_string().ends_with("(line 2, column 5)")
    );
}

#[test]
fn nesting_is_limited() {
    let nested = |depth| format!("{}int{}", "array<".repeat(depth), ">".repeat(depth));
    assert!(parse_type(&nested(153)).is_ok());
    for depth in [154, 1_000_000] {
        assert!(parse_type(&nested(depth)).unwrap_err().message().contains("154 levels"));
    }
}
