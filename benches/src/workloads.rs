//! Seeded generators of Hive text. They use none of the code being measured.

use std::io::{self, Write};

use fastrand::Rng;
use tpchgen::generators::LineItemGenerator;

/// How many values each key of the sales has.
const SALES_KEYS: [u32; 11] =
    [1823, 46_200, 204_000, 2_000_000, 1_920_800, 7200, 1_000_000, 12, 1000, 2_000_000, 100];
/// The greatest of each price, in cents.
const SALES_PRICES: [u32; 12] = [
    10_000, 20_000, 20_000, 1_900_000, 1_900_000, 1_000_000, 2_000_000, 170_000, 1_900_000,
    1_900_000, 2_100_000, 1_000_000,
];

/// A shape of table.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Workload {
    /// TPC-H: 4 integers, 4 decimals, 3 dates, 5 strings.
    Lineitem,
    /// An array, a map, a struct and an array of structs.
    Events,
    /// 200 columns, 70% NULL.
    Sparse,
    /// Long strings, some of them not ASCII.
    Logs,
    /// Like TPC-DS's store_sales: 11 keys and 12 prices, 4% NULL.
    Sales,
}

impl Workload {
    /// The table's Hive column list.
    pub fn columns(self) -> String {
        match self {
            Self::Lineitem => "l_orderkey bigint, l_partkey bigint, l_suppkey bigint, l_linenumber int, \
                l_quantity decimal(15,2), l_extendedprice decimal(15,2), l_discount decimal(15,2), \
                l_tax decimal(15,2), l_returnflag string, l_linestatus string, l_shipdate date, \
                l_commitdate date, l_receiptdate date, l_shipinstruct string, l_shipmode string, l_comment string"
                .to_owned(),
            Self::Events => "id bigint, at timestamp, kind string, tags array<string>, attrs map<string,string>, \
                device struct<os:string,version:int,model:string>, items array<struct<sku:bigint,quantity:int,price:double>>"
                .to_owned(),
            Self::Sparse => {
                let types = ["bigint", "string", "double", "int"];
                (0..200).map(|index| format!("c{index} {}", types[index % 4])).collect::<Vec<_>>().join(", ")
            }
            Self::Sales => {
                let keys = (0..SALES_KEYS.len()).map(|index| format!("key{index} int"));
                let prices = (0..SALES_PRICES.len()).map(|index| format!("price{index} decimal(7,2)"));
                keys.chain(prices).collect::<Vec<_>>().join(", ")
            }
            Self::Logs => "at timestamp, level string, host string, status int, url string, agent string, message string".to_owned(),
        }
    }

    /// Writes whole rows until there are at least `bytes`.
    pub fn generate(self, bytes: u64, seed: u64, out: &mut impl Write) -> io::Result<()> {
        let mut rows = Rows::new(seed);
        let scale = (bytes as f64 / 7e8).max(1.0);
        let mut items =
            (self == Self::Lineitem).then(|| LineItemGenerator::new(scale, 1, 1).iter());
        let mut written = 0;
        while written < bytes {
            rows.line.clear();
            match self {
                Self::Lineitem => rows.lineitem(
                    &items
                        .as_mut()
                        .and_then(Iterator::next)
                        .expect("the scale gives enough rows")
                        .to_string(),
                ),
                Self::Events => rows.event()?,
                Self::Sparse => rows.sparse()?,
                Self::Logs => rows.log()?,
                Self::Sales => rows.sale()?,
            }
            rows.line.push(b'\n');
            out.write_all(&rows.line)?;
            written += rows.line.len() as u64;
            rows.count += 1;
        }
        out.flush()
    }
}

struct Rows {
    rng: Rng,
    words: Vec<String>,
    line: Vec<u8>,
    count: u64,
}

impl Rows {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let words =
            (0..5000).map(|_| (0..rng.usize(3..11)).map(|_| rng.lowercase()).collect()).collect();
        Self { rng, words, line: Vec::new(), count: 0 }
    }

    /// One of the first `vocabulary` words, early ones more often.
    fn word(&mut self, vocabulary: usize) {
        let index = (self.rng.f64().powi(3) * vocabulary as f64) as usize;
        self.line.extend(self.words[index].bytes());
    }

    fn pick(&mut self, choices: &[&str]) {
        self.line.extend(choices[self.rng.usize(..choices.len())].bytes());
    }

    fn join(
        &mut self,
        count: usize,
        separator: u8,
        mut item: impl FnMut(&mut Self, usize) -> io::Result<()>,
    ) -> io::Result<()> {
        (0..count).try_for_each(|index| {
            self.line.extend((index > 0).then_some(separator));
            item(self, index)
        })
    }

    /// Rises by about 20 ms a row, and has no trailing zeros in its fraction, as in Hive.
    fn timestamp(&mut self) -> io::Result<()> {
        let millis = self.count * 20 + self.rng.u64(..20);
        let (days, seconds) = (millis / 86_400_000, millis / 1000 % 86_400);
        let text = format!(
            "2024-{:02}-{:02} {:02}:{:02}:{:02}.{:03}",
            days / 28 % 12 + 1,
            days % 28 + 1,
            seconds / 3600,
            seconds / 60 % 60,
            seconds % 60,
            millis % 1000
        );
        write!(self.line, "{}", text.trim_end_matches('0').trim_end_matches('.'))
    }

    fn lineitem(&mut self, tbl_line: &str) {
        for (index, field) in tbl_line.split_terminator('|').enumerate() {
            self.line.extend((index > 0).then_some(1));
            self.line.extend(field.bytes());
            // The generator prints the quantity as an integer, and Hive a decimal at its scale.
            self.line.extend(if index == 4 { ".00" } else { "" }.bytes());
        }
    }

    fn event(&mut self) -> io::Result<()> {
        const KEYS: [&str; 10] = [
            "source", "campaign", "page", "referrer", "lang", "country", "variant", "session",
            "plan", "channel",
        ];
        write!(self.line, "{}\x01", 4_000_000_000 + self.count)?;
        self.timestamp()?;
        self.line.push(1);
        self.pick(&["view", "click", "search", "add_to_cart", "purchase", "sign_in"]);
        self.line.push(1);
        let tags = self.rng.usize(1..7);
        self.join(tags, 2, |rows, _| {
            rows.word(200);
            Ok(())
        })?;
        self.line.push(1);
        let (entries, first_key) = (self.rng.usize(1..7), self.rng.usize(..KEYS.len()));
        self.join(entries, 2, |rows, index| {
            write!(rows.line, "{}\x03", KEYS[(first_key + 3 * index) % KEYS.len()])?;
            rows.word(5000);
            Ok(())
        })?;
        self.line.push(1);
        self.pick(&["android", "ios", "windows", "macos", "linux"]);
        write!(self.line, "\x02{}\x02", self.rng.u8(7..18))?;
        self.word(300);
        self.line.push(1);
        let items = self.rng.usize(1..5);
        self.join(items, 2, |rows, _| {
            let price = f64::from(rows.rng.u32(99..50_000)) / 100.0;
            write!(
                rows.line,
                "{}\x03{}\x03{price:?}",
                rows.rng.u64(..2_000_000_000),
                rows.rng.u8(1..12)
            )
        })
    }

    fn sparse(&mut self) -> io::Result<()> {
        self.join(200, 1, |rows, column| match column % 4 {
            _ if rows.rng.u8(..10) < 7 => write!(rows.line, "\\N"),
            0 => write!(rows.line, "{}", rows.rng.u64(..1_000_000_000_000)),
            1 => {
                rows.word(if column % 8 == 1 { 50 } else { 5000 });
                Ok(())
            }
            2 => {
                write!(rows.line, "{:?}", f64::from(rows.rng.i32(-1_000_000..10_000_000)) / 1000.0)
            }
            _ => {
                write!(rows.line, "{}", rows.rng.u32(..if column % 8 == 3 { 100 } else { 100_000 }))
            }
        })
    }

    fn sale(&mut self) -> io::Result<()> {
        self.join(SALES_KEYS.len() + SALES_PRICES.len(), 1, |rows, column| {
            if rows.rng.u8(..100) < 4 {
                return write!(rows.line, "\\N");
            }
            if let Some(&count) = SALES_KEYS.get(column) {
                return write!(rows.line, "{}", rows.rng.u32(1..=count));
            }
            let cents = rows.rng.u32(..SALES_PRICES[column - SALES_KEYS.len()]);
            write!(rows.line, "{}.{:02}", cents / 100, cents % 100)
        })
    }

    fn log(&mut self) -> io::Result<()> {
        self.timestamp()?;
        self.line.push(1);
        self.pick(&["INFO", "INFO", "INFO", "DEBUG", "WARN", "ERROR"]);
        write!(self.line, "\x01web-{:03}\x01", self.rng.u8(..120))?;
        self.pick(&["200", "200", "200", "204", "302", "404", "500"]);
        for (separator, vocabulary) in [(b'/', 2000), (b' ', 100), (b' ', 5000)] {
            self.line.push(1);
            let (end, is_foreign) =
                (self.line.len() + self.rng.usize(50..490), self.rng.u8(..10) == 0);
            while self.line.len() < end {
                self.line.push(separator);
                if is_foreign && self.rng.u8(..4) == 0 {
                    self.pick(&["größe", "café", "ошибка", "请求", "接続", "✓"]);
                } else {
                    self.word(vocabulary);
                }
            }
        }
        Ok(())
    }
}
