//! The schemas and options that an input's first bytes choose.

use std::sync::OnceLock;

use lazysimple::{Dialect, Mode, Options};

pub const COLUMNS: [&str; 8] = [
    "a string, b int",
    "a tinyint, b bigint, c float, d double, e decimal(38,10), f decimal(5,2)",
    "a date, b timestamp, c timestamp with local time zone, d boolean",
    "a char(3), b varchar(2), c binary",
    "a array<array<string>>, b map<string,array<int>>",
    "a struct<x:string,y:map<double,struct<p:int,q:date>>>, b uniontype<int,array<string>>",
    "a string",
    "a map<decimal(9,2),uniontype<binary,struct<x:timestamp>>>, b array<float>",
];

/// Each bit turns one option on.
pub fn options(bits: u16) -> Options {
    // Loading a zone or a charset takes longer than all the rest of a run.
    static MADE: [OnceLock<Options>; 1 << 16] = [const { OnceLock::new() }; 1 << 16];
    MADE[usize::from(bits)].get_or_init(|| make(bits)).clone()
}

fn make(bits: u16) -> Options {
    let changes: [fn(Options) -> Options; 16] = [
        |options| options.with_mode(Mode::Hive),
        |options| options.with_escape(b'\\'),
        |options| options.with_field_delimiter(b','),
        |options| options.with_multi_delimiter("||").unwrap(),
        |options| options.with_collection_delimiter(0xc3),
        |options| options.with_encoding("latin1").unwrap(),
        |options| options.with_encoding("shift_jis").unwrap(),
        |options| options.with_null(""),
        |options| options.with_last_column_takes_rest(true),
        |options| options.with_header_lines(1),
        |options| options.with_footer_lines(1).unwrap(),
        |options| options.with_record_delimiter("@@").unwrap(),
        |options| {
            options
                .with_timestamp_formats([
                    "yyyyMMddHHmm",
                    "dd/MMM/yyyy[ HH:mm:ss.SSS][ XXX]",
                    "millis",
                    "rfc1123",
                ])
                .unwrap()
        },
        |options| options.with_local_zone("America/New_York").unwrap(),
        |options| options.with_base64(false),
        |options| options.with_dialect(Dialect::Flat),
    ];
    let chosen = changes.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1);
    chosen.fold(Options::new(), |options, (_, change)| change(options))
}
