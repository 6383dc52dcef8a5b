//! What a conversion does with the output of an earlier one.

use crate::error::{Error, Result};

/// What becomes of each partition that a directory already has.
///
/// | Its source is | `Resume` | `Sync` | `SyncAndDelete` | `Overwrite` |
/// |---|---|---|---|---|
/// | unchanged | kept | kept | kept | written |
/// | changed, or the settings are | the run fails | replaced | replaced | replaced |
/// | gone | kept | kept | removed | removed |
///
/// One that is new, unfinished or damaged is always written. One that the table's filters rule out is
/// never touched.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[allow(missing_docs, reason = "the table above describes them")]
pub enum Rerun {
    #[default]
    Resume,
    Sync,
    SyncAndDelete,
    Overwrite,
}

/// The switches by which the command and Python choose a [`Rerun`].
#[derive(Debug, Clone, Copy, Default)]
#[allow(missing_docs, reason = "the fields are the switches' names")]
pub struct RerunFlags {
    pub sync: bool,
    pub delete: bool,
    pub overwrite: bool,
}

impl Rerun {
    pub(super) fn removes_gone(self) -> bool {
        matches!(self, Self::SyncAndDelete | Self::Overwrite)
    }
}

impl TryFrom<RerunFlags> for Rerun {
    type Error = Error;

    fn try_from(flags: RerunFlags) -> Result<Self> {
        match flags {
            RerunFlags { sync: true, overwrite: true, .. } => {
                Err(Error::usage("give sync or overwrite, not both"))
            }
            RerunFlags { sync: false, delete: true, .. } => {
                Err(Error::usage("delete goes with sync"))
            }
            RerunFlags { overwrite: true, .. } => Ok(Self::Overwrite),
            RerunFlags { delete: true, .. } => Ok(Self::SyncAndDelete),
            RerunFlags { sync: true, .. } => Ok(Self::Sync),
            RerunFlags { .. } => Ok(Self::Resume),
        }
    }
}
