//! Seeded random tables: a schema, properties and text, clean or dirty.

use fastrand::Rng;
use lazysimple::Options;
use lazysimple_schema::{Column, HiveType};

pub struct Table {
    pub columns: Vec<Column>,
    pub properties: Vec<(&'static str, &'static str)>,
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn columns(rng: &mut Rng, most: usize, levels: usize) -> Vec<Column> {
    (0..rng.usize(1..=most))
        .map(|index| Column::new(format!("c{index}"), hive_type(rng, levels)))
        .collect()
}

fn hive_type(rng: &mut Rng, levels: usize) -> HiveType {
    let precision = rng.u8(1..=38);
    match rng.u8(..if levels < 2 { 17 } else { 25 }) {
        0 => HiveType::Boolean,
        1 => HiveType::TinyInt,
        2 => HiveType::SmallInt,
        3 => HiveType::Int,
        4 => HiveType::BigInt,
        5 => HiveType::Float,
        6 => HiveType::Double,
        7 => HiveType::Decimal { precision, scale: rng.u8(..=precision) },
        8 => HiveType::Varchar(rng.u16(1..12)),
        9 => HiveType::Char(rng.u8(1..12)),
        10 => HiveType::Binary,
        11 => HiveType::Date,
        12 => HiveType::Timestamp,
        13 => HiveType::TimestampLocalZone,
        14..=16 => HiveType::String,
        17..=19 => HiveType::Array(Box::new(hive_type(rng, levels - 1))),
        20..=21 => HiveType::Map(Box::new(hive_type(rng, 0)), Box::new(hive_type(rng, levels - 2))),
        22..=23 => HiveType::Struct(columns(rng, 3, levels - 1)),
        _ => HiveType::Union((0..rng.usize(1..4)).map(|_| hive_type(rng, levels - 1)).collect()),
    }
}

impl Table {
    pub fn new(rng: &mut Rng) -> Self {
        let choices: [(&str, &[&str]); 9] = [
            ("field.delim", &[",", "\t", "|", "-2", " "]),
            ("collection.delim", &[";", "#", "|"]),
            ("mapkey.delim", &["=", "@", ";"]),
            ("escape.delim", &["\\", "\\", "^"]),
            ("serialization.escape.crlf", &["true"]),
            ("serialization.null.format", &["", "NULL", "0", "no value here"]),
            ("serialization.last.column.takes.rest", &["true"]),
            ("hive.serialization.extend.nesting.levels", &["true"]),
            ("timestamp.formats", &["yyyy-dd-MM HH:mm:ss", "millis", "rfc1123"]),
        ];
        let properties = choices
            .into_iter()
            .filter_map(|(key, values)| {
                let value = pick(rng, values);
                (rng.u8(..4) == 0).then_some((key, value))
            })
            .collect();
        let levels = rng.usize(..8);
        Self { columns: columns(rng, 6, levels), properties }
    }

    /// The same columns under other properties.
    pub fn relaid(&self, rng: &mut Rng) -> Self {
        Self { columns: self.columns.clone(), ..Self::new(rng) }
    }

    pub fn options(&self) -> Options {
        Options::from_properties(self.properties.iter().copied()).unwrap()
    }

    pub fn row_type(&self) -> String {
        HiveType::Struct(self.columns.clone()).to_string()
    }

    pub fn property(&self, key: &str) -> Option<&'static str> {
        self.properties.iter().find(|(name, _)| *name == key).map(|(_, value)| *value)
    }

    /// Rows in which about one piece in `dirty` is damaged. 0 damages none.
    pub fn text(&self, rng: &mut Rng, rows: usize, dirty: u32) -> Vec<u8> {
        let null = self.property("serialization.null.format").unwrap_or("\\N");
        let mut writer = Writer {
            rng,
            options: self.options(),
            null,
            escape: self.property("escape.delim").map(|escape| escape.as_bytes()[0]),
            dirty,
            out: Vec::new(),
        };
        let line_ends = pick(writer.rng, &[&["\n"][..], &["\n"], &["\r\n"], &["\n", "\r", "\r\n"]]);
        for _ in 0..rows {
            writer.join(0, self.columns.iter().map(|column| &column.data_type).collect());
            let line_end = pick(writer.rng, line_ends);
            writer.out.extend(line_end.bytes());
        }
        writer.out
    }
}

struct Writer<'a> {
    rng: &'a mut Rng,
    options: Options,
    null: &'a str,
    escape: Option<u8>,
    dirty: u32,
    out: Vec<u8>,
}

impl Writer<'_> {
    fn is_dirty(&mut self) -> bool {
        self.dirty > 0 && self.rng.u32(..self.dirty) == 0
    }

    fn separator(&mut self, level: usize) {
        let count = if self.is_dirty() { pick(self.rng, &[0, 2]) } else { 1 };
        self.out.extend(std::iter::repeat_n(self.options.separator(level).unwrap(), count));
    }

    fn join(&mut self, level: usize, members: Vec<&HiveType>) {
        for (index, member) in members.into_iter().enumerate() {
            if index > 0 {
                self.separator(level);
            }
            self.value(member, level + 1);
        }
    }

    fn value(&mut self, hive_type: &HiveType, level: usize) {
        if self.rng.u8(..10) == 0 {
            return self.out.extend(self.null.bytes());
        }
        let count = if self.rng.u8(..40) == 0 && level == 1 {
            self.rng.usize(..80)
        } else {
            self.rng.usize(..4)
        };
        match hive_type {
            HiveType::Array(item) => self.join(level, vec![item; count]),
            HiveType::Struct(fields) => {
                self.join(level, fields.iter().map(|field| &field.data_type).collect())
            }
            HiveType::Map(key, value) => {
                for index in 0..count {
                    if index > 0 {
                        self.separator(level);
                    }
                    self.join(level + 1, vec![key, value]);
                }
            }
            HiveType::Union(variants) => {
                let tag = self.rng.usize(..variants.len());
                self.out.extend([b'0' + tag as u8, self.options.separator(level).unwrap()]);
                self.value(&variants[tag], level + 1);
            }
            primitive => {
                let mut text = primitive_text(self.rng, primitive).into_bytes();
                if let (Some(escape), HiveType::String, 0) =
                    (self.escape, primitive, self.rng.u8(..3))
                {
                    text.extend([escape, pick(self.rng, b"nrN\\^,;| \x01\x02\x03\x04\x0e")]);
                }
                while self.is_dirty() {
                    let at = self.rng.usize(..=text.len());
                    let end = (at + self.rng.usize(..2)).min(text.len());
                    let junk: [&[u8]; 20] = [
                        b"",
                        b" ",
                        b"\t",
                        b"0",
                        b"9",
                        b"-",
                        b"+",
                        b".",
                        b".5",
                        b"e2",
                        b"T",
                        b"x",
                        b"\\",
                        b"^",
                        b"\\n",
                        b"\x02",
                        b"\xff",
                        b"\xed\xa0",
                        b"=",
                        b"\n",
                    ];
                    text.splice(at..end, pick(self.rng, &junk).iter().copied());
                }
                self.out.extend(text);
            }
        }
    }
}

fn primitive_text(rng: &mut Rng, hive_type: &HiveType) -> String {
    let digits = |rng: &mut Rng, most: usize| {
        (0..rng.usize(..=most)).map(|_| rng.digit(10)).collect::<String>()
    };
    let letters = |rng: &mut Rng, most: usize| {
        (0..rng.usize(..=most))
            .map(|_| pick(rng, &['a', 'b', 'Z', '7', '_', 'é', '語', '😀']))
            .collect()
    };
    let date = |rng: &mut Rng| {
        format!("{:04}-{:02}-{:02}", rng.u16(1..=9999), rng.u8(1..=12), rng.u8(1..=28))
    };
    match *hive_type {
        HiveType::Boolean => pick(rng, &["true", "false", "TRUE"]).to_owned(),
        HiveType::TinyInt => rng.i8(..).to_string(),
        HiveType::SmallInt => rng.i16(..).to_string(),
        HiveType::Int => (rng.i32(..) >> rng.u8(..32)).to_string(),
        HiveType::BigInt => (rng.i64(..) >> rng.u8(..64)).to_string(),
        HiveType::Float | HiveType::Double => match rng.u8(..8) {
            0 => pick(rng, &["NaN", "-Infinity", "-0.0", "0x1.8p1", "1e7"]).to_owned(),
            1..=3 => format!("{:.2}", rng.f64() * 1000.0),
            4 => format!("{:E}", rng.f64() * 10f64.powi(rng.i32(-30..30))),
            _ => format!("{:?}", (rng.f64() - 0.5) * 10f64.powi(rng.i32(-3..9))),
        },
        HiveType::Decimal { precision, scale } => {
            format!(
                "{}0{}.{}",
                pick(rng, &["", "-"]),
                digits(rng, (precision - scale).into()),
                digits(rng, scale.into())
            )
        }
        HiveType::Varchar(length) => letters(rng, length.into()),
        HiveType::Char(length) => letters(rng, length.into()),
        HiveType::Binary => {
            (0..4 * rng.usize(..5)).map(|_| rng.alphanumeric()).collect::<String>()
                + pick(rng, &["", "aA==", "aGk"])
        }
        HiveType::Date => date(rng),
        HiveType::Timestamp | HiveType::TimestampLocalZone => {
            let zones = if *hive_type == HiveType::Timestamp {
                &[""][..]
            } else {
                &["", " UTC", "+05:30", " America/New_York"]
            };
            let fraction = if rng.bool() {
                format!(".{}{}", rng.digit(10), digits(rng, 5))
            } else {
                String::new()
            };
            format!(
                "{} {:02}:{:02}:{:02}{fraction}{}",
                date(rng),
                rng.u8(..24),
                rng.u8(..60),
                rng.u8(..60),
                pick(rng, zones)
            )
        }
        _ => {
            let most = pick(rng, &[3, 10, 100]);
            letters(rng, most)
        }
    }
}
