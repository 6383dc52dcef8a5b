//! Table definitions as each tool prints them.

use lazysimple_schema::{Column, HiveType, Storage, TableDefinition};

fn sample(name: &str) -> String {
    std::fs::read_to_string(format!(
        "{}/../../testdata/ddl-samples/{name}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

/// Columns, partition keys and the properties that bear on the text.
fn outline(table: &TableDefinition) -> String {
    let columns = |columns: &[Column]| {
        columns
            .iter()
            .map(|column| format!("{}:{}", column.name, column.data_type))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let bears = |key: &str| {
        key.ends_with(".delim")
            || ["serialization.", "skip.", "timestamp."].iter().any(|start| key.starts_with(start))
    };
    let properties =
        table.properties.iter().filter(|(key, _)| bears(key) && *key != "serialization.format");
    let properties: Vec<_> = properties
        .map(|(key, value)| {
            format!(
                "{}={value}",
                key.trim_start_matches("serialization.").split('.').next().unwrap()
            )
        })
        .collect();
    format!(
        "{} / {} / {}",
        columns(&table.columns),
        columns(&table.partition_keys),
        properties.join(" ")
    )
}

#[rustfmt::skip]
const READ: [(&str, &str); 21] = [
    ("athena-delimited-with-serdeproperties.sql", "player:string inventory:array<struct<item:string,count:int>> flags:map<string,boolean> /  / collection=\x02 escape=\\ field=\x01 mapkey=\x03"),
    ("glue-get-table-crawler.json", "store id:bigint sku:string net amount:double col3:boolean / partition_0:string partition_1:string / field=| skip=1"),
    ("glue-get-table-nested.json", "playback_id:string started:timestamp segments:array<struct<bitrate:int,seconds:double>> labels:map<string,string> revenue:decimal(12,4) / dt:date platform:string / colelction=\x02 field=\x01 line=\n mapkey=\x03 null="),
    ("hive-multi-delimit.sql", "acct_no:string holders:array<string> limits:map<string,int> /  / collection=: field=~|~ mapkey=@ lib=org.apache.hadoop.hive.serde2.MultiDelimitSerDe"),
    ("hive-script-several-statements.hql#staging.shipments", "shipment_id:bigint stops:array<struct<city:string,eta:timestamp>> weight_kg:double / dt:string / collection=| field=\t mapkey== null=NULL"),
    ("hive-script-several-statements.hql#Carriers", "code:char(4) name:string /  / field=;"),
    ("hive-windows-editor.sql", "Item:string date:date timestamp:timestamp odd`name:decimal(10,0) price:decimal(9,0) /  / field=|| null= skip=1"),
    ("hive1-show-create.sql", "uid:bigint tags:array<string> ext:map<string,string> / ds:string / collection=\x02 field=\x01 line=\n mapkey=\x03 null="),
    ("hive2-show-create-bucketed-skewed.sql", "sensor_id:int kind:varchar(16) unit:char(3) reading:uniontype<int,double,array<string>> taken:timestamp raw:binary /  / colelction=, escape=\\ field=\t null= skip=1"),
    ("hive2-show-create-defaults.sql", "word:string _c1:bigint /  / "),
    ("hive2-show-create-nested.sql", "view_time:timestamp user_id:bigint page_url:string friends:array<bigint> properties:map<string,string> device:struct<os:string,version:int,screen:struct<w:smallint,h:smallint>> spend:decimal(12,2) / dt:string country:string / colelction=\x02 field=\x01 line=\n mapkey=\x03"),
    ("hive2-show-create-semicolon.sql", "id:int name:string shipped:timestamp /  / field=; encoding=windows-1252 null=\\N timestamp=yyyy-MM-dd'T'HH:mm:ss,dd.MM.yyyy HH:mm,millis"),
    ("hive3-beeline-table.txt", "invoice_id:bigint issued:timestamp with local time zone lines:array<struct<sku:string,qty:int,net:decimal(12,2)>> tax_by_rate:map<string,decimal(12,2)> / billing_month:date / collection=, field=| mapkey=:"),
    ("hive3-constraints.sql", "account_id:bigint parent_id:bigint name:varchar(120) tier:tinyint balance:decimal(14,2) score:double employees:int email:string opened:date /  / field=\t"),
    ("impala-show-create.sql", "return_id:bigint reason:string refund:decimal(9,2) returned_at:timestamp / year:int month:int / escape=\\ field=\x01 line=\n"),
    ("impala-thorn.sql", "event_time:string user_id:string campaign:int cost:double /  / field=-2 line=\n"),
    ("spark-show-create-as-serde-bucketed.sql", "user_id:bigint url:string referrers:array<string> ts:timestamp /  / colelction=, escape=\\ field=\t skip=1"),
    ("spark-show-create-as-serde.sql", "order_id:bigint customer:struct<id:int,name:string,email:string> items:array<struct<sku:varchar(20),qty:int,price:decimal(12,2)>> attrs:map<string,string> order_ts:timestamp country:char(2) / dt:string hr:int / colelction=\x02 field=\x01 line=\n mapkey=\x03"),
    ("sqoop-import.sql", "id:int sku:string qty:double moved_at:string is_return:boolean /  / field=\x01 line=\n"),
    ("trino-separators.sql", "vendor_id:bigint price:decimal(18,4) valid_from:date /  / escape=\\ field=\x1f null=\\N skip=1 skip=1"),
    ("trino-show-create.sql", "request_time:timestamp url:string order:int latency:float method:varchar(8) body:binary tags:array<string> headers:map<string,array<string>> geo:struct<lat:double,lon:double,`place name`:string> / ds:date country:string / "),
];

#[test]
fn each_sample_gives_what_it_declares_and_prints_back() {
    for (name, expected) in READ {
        let (file, table) =
            name.split_once('#').map_or((name, None), |(file, table)| (file, Some(table)));
        let table = TableDefinition::parse(&sample(file), table)
            .unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(outline(&table), expected, "{name}");
        let again = TableDefinition::parse(&table.to_ddl(Storage::Text), None).unwrap();
        assert_eq!(
            (outline(&again), again.location, again.comment),
            (outline(&table), table.location, table.comment),
            "{name}"
        );
    }
}

#[test]
fn comments_and_locations_are_kept() {
    let table = TableDefinition::parse(&sample("trino-show-create.sql"), None).unwrap();
    assert_eq!(table.columns[1].comment.as_deref(), Some("it's not normalised"));
    assert_eq!(table.location.as_deref(), Some("s3://amzn-s3-demo-bucket/request_logs"));
    assert_eq!(
        TableDefinition::parse(&sample("hive1-show-create.sql"), None).unwrap().name,
        ["ods", "user_profile"]
    );
}

#[test]
fn what_would_be_misread_is_refused_at_the_spot() {
    let script = sample("hive-script-several-statements.hql");
    for (text, table, spot, words) in [
        (
            sample("athena-opencsv.sql"),
            None,
            "'org.apache.hadoop.hive.serde2.OpenCSVSerde'",
            "only LazySimpleSerDe",
        ),
        (
            sample("athena-show-create.sql"),
            None,
            "'storage.location.template'",
            "storage.location.template",
        ),
        (sample("hive-orc.sql"), None, "ORC", "not as text"),
        (sample("spark-show-create-using-text.sql"), None, "USING text", "AS SERDE"),
        (script.clone(), Some("shipments_orc"), "ORC", "not as text"),
        (
            script.clone(),
            None,
            "",
            "pick one: staging.shipments, staging.carriers, staging.shipments_orc",
        ),
        (script, Some("other"), "", "no table \"other\""),
        (
            sample("glue-get-table-nested.json").replace("decimal(12,4)", "money"),
            None,
            "\"money\"",
            "unknown type",
        ),
        (
            sample("hive3-beeline-table.txt").replace("bigint", "bignit"),
            None,
            "bignit",
            "unknown type",
        ),
        (
            "create table t (a int) tblproperties ('transactional'='true')".into(),
            None,
            "'transactional'",
            "transactional=true",
        ),
        ("create transactional table t (a int)".into(), None, "", "transactional=true"),
        ("create table t (a int) partitioned by (A int)".into(), None, "A", "used twice"),
        (
            "create table t (a int) row format delimited fields terminated ','".into(),
            None,
            "fields",
            "a clause",
        ),
        (
            "create table t (a int); alter table t change a b string".into(),
            None,
            "change",
            "ALTER TABLE",
        ),
        (
            "create table t (a int); alter table if exists t add partition (d=1) location '/x'"
                .into(),
            None,
            "(d=1)",
            "one value for each",
        ),
        (
            "use a; create table t (a int); use b; create table t (b int)".into(),
            None,
            "",
            "a.t, b.t",
        ),
        ("create table t like u".into(), None, "", "no columns"),
        ("{\"Table\": }".into(), None, "", "not valid JSON"),
    ] {
        let error = TableDefinition::parse(&text, table).unwrap_err();
        assert!(
            text[error.span()].starts_with(spot) && error.message().contains(words),
            "{error} at {:?}",
            &text[error.span()]
        );
    }
}

#[test]
fn printed_names_and_comments_stay_text() {
    let hostile = "x`) ; DROP TABLE t -- '\\ ${y}\n\x1b";
    let column = Column {
        comment: Some(hostile.into()),
        ..Column::new(hostile, HiveType::Struct(vec![Column::new(hostile, HiveType::Int)]))
    };
    let table = TableDefinition {
        name: vec![hostile.into()],
        columns: vec![column],
        location: Some(hostile.into()),
        ..Default::default()
    };
    assert_eq!(
        TableDefinition::parse(
            &table.to_ddl(Storage::Parquet).replace("PARQUET", "TEXTFILE"),
            None
        )
        .unwrap(),
        table
    );
}

#[test]
fn no_part_of_a_sample_panics() {
    for (name, _) in READ {
        let text = sample(name.split('#').next().unwrap());
        for cut in (0..text.len()).filter(|&cut| text.is_char_boundary(cut)) {
            for part in [&text[..cut], &text[cut..]] {
                assert!(
                    TableDefinition::parse(part, None)
                        .err()
                        .is_none_or(|error| part.get(error.span()).is_some())
                );
            }
        }
    }
}
