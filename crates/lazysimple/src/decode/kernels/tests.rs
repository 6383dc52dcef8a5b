//! Whatever a kernel reads, on any instruction set, the complete parser reads the same.

use std::fmt::Debug;

use arrow_schema::TimeUnit;
use fastrand::Rng;

use super::number::Digits;
use super::time;
use crate::decode::cells::{Block, Cells, Group, LANES, lanes};
use crate::decode::scan::{PAD, levels};
use crate::value::{Parsed, boolean, date, decimal, float, integer, timestamp};
use crate::{Mode, Options};

fn digits(rng: &mut Rng, most: usize) -> String {
    let edge = *rng.choice(b"09").unwrap() as char;
    let edges = rng.u8(..4) == 0;
    (0..rng.usize(..=most))
        .map(|_| if edges && rng.u8(..8) > 0 { edge } else { rng.digit(10) })
        .collect()
}

fn number(rng: &mut Rng, most: usize) -> String {
    let sign = *rng.choice(&["", "", "-"]).unwrap();
    match rng.u8(..8) {
        0..=2 => format!("{sign}{}", digits(rng, most)),
        3 if most > 16 => format!("{sign}{}", rng.f64() * 10f64.powi(rng.i32(-4..16))),
        // Halfway between two doubles, or two floats.
        4 if most > 16 => format!("{sign}{}.5", rng.u64(1 << 52..1 << 53)),
        5 => format!("{sign}{}", rng.u32(1 << 23..1 << 24) * 2 + 1),
        _ => format!("{sign}{}.{}", digits(rng, most / 2), digits(rng, most / 2)),
    }
}

fn day(rng: &mut Rng, _: usize) -> String {
    let year =
        if rng.bool() { rng.u32(..10_000) } else { rng.u32(16..24) * 100 + rng.u32(..2) * 20 };
    format!(
        "{year:04}-{:02}-{:02}",
        rng.u8(..14),
        if rng.bool() { rng.u8(..33) } else { rng.u8(28..32) }
    )
}

fn moment(rng: &mut Rng, _: usize) -> String {
    let fraction = if rng.bool() { format!(".{}", digits(rng, 10)) } else { String::new() };
    let mark = rng.choice([' ', ' ', 'T']).unwrap();
    format!(
        "{}{mark}{:02}:{:02}:{:02}{fraction}",
        day(rng, 0),
        rng.u8(..25),
        rng.u8(..61),
        rng.u8(..61)
    )
}

/// Also checks that the kernel is of use: it must read a fair share of the cells.
fn agree<T: Copy + Default + Debug>(
    cell: fn(&mut Rng, usize) -> String,
    kernel: impl Fn(&Block, &Group, &mut [T; LANES]) -> u64,
    parser: impl Fn(&[u8], &Options) -> Parsed<T>,
) {
    let mut rng = Rng::with_seed(2);
    let modes = [Mode::Strict, Mode::Hive].map(|mode| Options::new().with_mode(mode));
    let (mut read, mut total) = (0, 0);
    for _ in 0..400 {
        let most = rng.choice([3, 6, 14, 22, 30]).unwrap();
        let (mut data, mut starts, mut ends) = (vec![b'7'; PAD], Vec::new(), Vec::new());
        for _ in 0..rng.usize(1..=LANES) {
            let mut text = cell(&mut rng, most).into_bytes();
            if !text.is_empty() && rng.u8(..4) == 0 {
                let at = rng.usize(..text.len());
                text[at] = if rng.bool() { rng.u8(..) } else { *rng.choice(b"-.+e/: 0").unwrap() };
            }
            starts.push(data.len() as u32);
            data.extend(text);
            data.push(*rng.choice(b"\x01-.5").unwrap());
            ends.push(data.len() as u32);
        }
        data.extend([b'7'; PAD]);
        for level in levels() {
            let block =
                Block { data: &data, level, options: &modes[0], separators: &[], special: None };
            let (mut group, mut out) = (Group::default(), [T::default(); LANES]);
            group.load(&block, &Cells::packed(&starts, &ends), 0);
            total += group.len;
            for lane in lanes(kernel(&block, &group, &mut out)) {
                let text = group.text(&block, lane);
                read += 1;
                for options in &modes {
                    // As text, so that 0.0 and -0.0 differ.
                    let expected = format!("{:?}", parser(text, options));
                    assert_eq!(
                        format!("{:?}", Parsed::clean(out[lane])),
                        expected,
                        "{}",
                        text.escape_ascii()
                    );
                }
            }
        }
    }
    assert!(read * 25 > total, "the kernel read only {read} of {total}");
}

#[test]
fn integers() {
    macro_rules! check {
        ($($type:ty),*) => {$(
            agree::<$type>(number, |b, g, out| Digits::default().integers(b, g, out), |text, o| integer::parse(text, o.is_hive()));
        )*};
    }
    check!(i8, i16, i32, i64, u8, u32, u64);
}

#[test]
fn decimals() {
    for (precision, scale) in [(5, 2), (10, 0), (18, 6), (19, 9), (38, 10), (38, 17)] {
        agree::<i128>(
            number,
            |block, group, out| Digits::default().decimals(block, group, precision, scale, out),
            |text, options| decimal::parse(text, precision, scale, options.is_hive()),
        );
    }
}

#[test]
fn floats() {
    agree(
        number,
        |b, g, out| Digits::default().doubles(b, g, out),
        |text, o| float::parse(text, o.is_hive()),
    );
    agree(
        number,
        |b, g, out| Digits::default().floats(b, g, out),
        |text, o| float::parse(text, o.is_hive()),
    );
}

#[test]
fn lone_cells() {
    fn each<T: Default>(
        block: &Block,
        group: &Group,
        out: &mut [T; LANES],
        read: fn(&[u8], &std::ops::Range<usize>) -> Option<T>,
    ) -> u64 {
        (0..group.len).fold(0, |mask, lane| {
            let start = group.starts[lane] as usize;
            let value = read(block.data, &(start..start + group.lengths[lane] as usize));
            mask | u64::from(value.map(|value| out[lane] = value).is_some()) << lane
        })
    }
    agree::<i32>(
        number,
        |b, g, out| each(b, g, out, super::number::lone_integer),
        |text, o| integer::parse(text, o.is_hive()),
    );
    agree(
        number,
        |b, g, out| each(b, g, out, super::number::lone_double),
        |text, o| float::parse(text, o.is_hive()),
    );
}

#[test]
fn booleans() {
    let word = |rng: &mut Rng, _| {
        rng.choice(["true", "TRUE", "False", "t", "truer", "fals"]).unwrap().to_owned()
    };
    agree(word, super::booleans, |text, options| {
        boolean::parse(text, false, options.is_hive()).map(u8::from)
    });
}

#[test]
fn dates_and_timestamps() {
    agree(day, time::dates, |text, options| date::parse(text, options.is_hive()));
    for unit in
        [TimeUnit::Second, TimeUnit::Millisecond, TimeUnit::Microsecond, TimeUnit::Nanosecond]
    {
        for offset in [None, Some(0)] {
            agree(
                moment,
                |block, group, out| time::timestamps(block, group, unit, offset, out),
                |text, options| timestamp::parse(text, unit, offset.is_some(), options),
            );
        }
    }
}

#[test]
fn timestamps_in_a_fixed_layout() {
    fn day_first(rng: &mut Rng, _: usize) -> String {
        let (day, time) = (day(rng, 0), moment(rng, 0));
        format!(
            "{}/{}/{}T{}.{:03}",
            &day[8..],
            &day[5..7],
            &day[..4],
            &time[11..19],
            rng.u16(..1000)
        )
    }
    let compact = |rng: &mut Rng, _| day(rng, 0).replace('-', "");
    let check = |pattern: &str, cell: fn(&mut Rng, usize) -> String| {
        let formats = Options::new().with_timestamp_formats([pattern]).unwrap().timestamp_formats;
        let (layout, unit) = (formats.fixed_layout(true).unwrap(), TimeUnit::Microsecond);
        for offset in [None, Some(0)] {
            agree(
                cell,
                |block, group, out| {
                    time::rearranged_timestamps(block, group, &layout, unit, offset, out)
                },
                |text, options| {
                    let options = Options { timestamp_formats: formats.clone(), ..options.clone() };
                    timestamp::parse(text, unit, offset.is_some(), &options)
                },
            );
        }
    };
    check("dd/MM/yyyy'T'HH:mm:ss.SSS", day_first);
    check("yyyyMMdd", compact);
}
