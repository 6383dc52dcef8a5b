//! What we keep beside a table's data: the names of those files, and what they hold.
//!
//! ```text
//! _SUCCESS                      written last
//! _UNFINISHED                   there while the table must not be read
//! _CREATE_TABLE.sql
//! _lazysimple/job.json          the format's version, and the table's shape
//! _lazysimple/partitions/       a record for each partition
//! _lazysimple/settings/         the settings that records refer to
//! _lazysimple/rejects/          the lines that lost something, by partition
//! _lazysimple/staged/           new files that are not in place yet
//! _lazysimple/intent.json       the moves that are under way
//! _lazysimple/old/              files that those moves replace
//! _lazysimple/lock
//! ```
//!
//! Users keep these files for years. Every spelling in them is chosen here and tested, and none
//! comes from `Debug`.

mod digest;
mod job_file;
mod record;

pub(crate) use digest::{Checksum, Digest};
pub(crate) use job_file::{JobFile, Settings, Shape, TextFormat, Version1};
pub(crate) use record::{
    BoundsRecord, FileRecord, PartitionRecord, RecordName, SourceRecord, loss_counts,
};

pub(crate) const SUCCESS: &str = "_SUCCESS";
pub(crate) const UNFINISHED: &str = "_UNFINISHED";
pub(crate) const DEFINITION: &str = "_CREATE_TABLE.sql";
/// Readers of Hive tables pass over this directory.
pub(crate) const FOLDER: &str = "_lazysimple";
pub(crate) const JOB: &str = "_lazysimple/job.json";
pub(crate) const RECORDS: &str = "_lazysimple/partitions";
pub(crate) const SETTINGS: &str = "_lazysimple/settings";
pub(crate) const REJECTS: &str = "_lazysimple/rejects";
pub(crate) const STAGED: &str = "_lazysimple/staged";
pub(crate) const INTENT: &str = "_lazysimple/intent.json";
pub(crate) const OLD: &str = "_lazysimple/old";
pub(crate) const LOCK: &str = "_lazysimple/lock";

/// The version of all these files together.
pub(crate) const VERSION: u32 = 2;

pub(crate) fn to_json(value: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("strings and numbers serialise")
}

/// The path of a file inside `folder`, if it is inside.
pub(crate) fn inside<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    path.strip_prefix(folder)?.strip_prefix('/')
}
