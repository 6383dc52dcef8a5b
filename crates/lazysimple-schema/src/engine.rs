//! The engines that DDL is printed for.

use std::fmt;
use std::str::FromStr;

/// An engine that reads a table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Engine {
    /// Hive 4.
    #[default]
    Hive,
    /// Hive 2 and 3.
    Hive2,
    /// Spark 3.4 and later.
    Spark,
    /// Trino, through its Hive connector.
    Trino,
    /// Amazon Athena.
    Athena,
    /// Impala.
    Impala,
    /// DuckDB.
    DuckDb,
}

impl Engine {
    /// Every engine.
    pub const ALL: [Self; 7] = [
        Self::Hive,
        Self::Hive2,
        Self::Spark,
        Self::Trino,
        Self::Athena,
        Self::Impala,
        Self::DuckDb,
    ];

    /// The name that users give it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hive => "hive",
            Self::Hive2 => "hive2",
            Self::Spark => "spark",
            Self::Trino => "trino",
            Self::Athena => "athena",
            Self::Impala => "impala",
            Self::DuckDb => "duckdb",
        }
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Hive => "Hive 4",
            Self::Hive2 => "Hive 2 and 3",
            Self::Spark => "Spark",
            Self::Trino => "Trino",
            Self::Athena => "Athena",
            Self::Impala => "Impala",
            Self::DuckDb => "DuckDB",
        })
    }
}

impl FromStr for Engine {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            format!("{name:?} is not an engine: {}", Self::ALL.map(Self::name).join(", "))
        })
    }
}
