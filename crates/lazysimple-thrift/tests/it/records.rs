//! Damaged records. `tests/test_thrift.py` has Apache's library write and read whole ones.

use lazysimple_table::RecordFormat;
use lazysimple_thrift::{Protocol, Records, ThriftSchema};

const IDL: &str = "struct R {1: required i32 id; 2: U u; 3: list<i64> all; 4: string s} union U {1: i8 a; 2: i8 b}";

fn failure(protocol: Protocol, bytes: &[u8]) -> String {
    let records = Records::new(&ThriftSchema::parse(IDL, "R").unwrap(), protocol);
    let batches = records.read(Box::new(std::io::Cursor::new(bytes.to_vec())));
    batches.collect::<Result<Vec<_>, _>>().unwrap_err().to_string()
}

#[test]
fn a_fault_has_its_record_field_and_cause() {
    let id = [8, 0, 1, 0, 0, 0, 7];
    let nested = [12, 0, 9].repeat(100_000);
    for (rest, cause) in [
        (&[0, 0][..], "record 2, byte 8, field id: it is required"),
        (&[12, 0, 2, 0, 0], "field u: the union U has 0 members"),
        (&[12, 0, 2, 3, 0, 1, 5, 3, 0, 2, 6, 0, 0], "field u: the union U has 2 members"),
        (&[15, 0, 3, 10, 0x7f, 0xff, 0xff, 0xff, 1], "field all"),
        (&[11, 0, 4, 0x7f, 0xff, 0xff, 0xff, 1], "field s: a string claims"),
        (&[11, 0, 4, 0, 0, 0, 1, 0xff, 0], "field s: the string is not UTF-8"),
        (&[11, 0, 9, 0x7f, 0xff, 0xff, 0xff, 1], "record 1"),
        (&[10, 0, 4], "field s: the data has the type"),
        (&nested, "record 1"),
        (&[], "ends inside the record"),
    ] {
        let message = failure(Protocol::Binary, &[&id, rest].concat());
        assert!(message.contains(cause), "{message}");
    }
    assert!(
        failure(Protocol::Compact, &id)
            .contains("id 0, which no struct gives out; the records may be in the other")
    );
}
