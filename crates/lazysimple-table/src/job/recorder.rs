//! Turns the receipts of splits into the records of partitions, and into the swap that publishes them.

use foldhash::HashMap;
use lazysimple::Losses;

use super::Conversion;
use super::comparison::{Pending, source_records};
use super::receipt::Receipt;
use crate::error::{Error, Result};
use crate::manifest::{self, Digest, FileRecord, PartitionRecord, to_json};
use crate::partition::name;
use crate::write::{Destination, StagedFile, Swap};

/// When finished partitions become visible.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Publishing {
    /// The table is being made, and is marked as unfinished meanwhile.
    AsTheyFinish,
    /// Until then the table stays as it was, so a run that fails costs nothing.
    AtTheEnd,
}

/// A note that describes the whole table.
pub(super) struct TableNote {
    pub path: String,
    pub bytes: Vec<u8>,
}

/// What the first commit does to the table's notes.
#[derive(Default)]
pub(super) struct NoteChanges {
    pub written: Vec<TableNote>,
    pub dropped: Vec<String>,
}

/// A partition whose splits are being written.
struct Awaited {
    pending: Pending,
    /// A place for each split's.
    receipts: Vec<Option<Receipt>>,
    missing: usize,
}

pub(super) struct Recorder {
    conversion: Conversion,
    pub destination: Destination,
    publishing: Publishing,
    settings: Digest,
    /// By directory.
    awaited: HashMap<String, Awaited>,
    /// They go with the first commit.
    notes: Vec<TableNote>,
    /// What the next commit does.
    pub swap: Swap,
    pub rows: u64,
}

impl Recorder {
    pub fn new(
        conversion: &Conversion,
        destination: Destination,
        publishing: Publishing,
        settings: Digest,
        notes: NoteChanges,
    ) -> Self {
        let mut swap = Swap::default();
        for path in notes.dropped {
            swap.drop_note(path);
        }
        let conversion = conversion.clone();
        let awaited = HashMap::default();
        Self {
            conversion,
            destination,
            publishing,
            settings,
            awaited,
            notes: notes.written,
            swap,
            rows: 0,
        }
    }

    /// Waits for the receipts of so many splits of a partition.
    pub fn expect(&mut self, pending: Pending, splits: usize) {
        if splits == 0 {
            self.swap.replace_partition(&pending.old, Vec::new());
            return;
        }
        let directory = pending.output.directory.clone();
        self.awaited
            .insert(directory, Awaited { pending, receipts: vec![None; splits], missing: splits });
    }

    /// Makes the work of these receipts outlast this run.
    pub fn checkpoint(&mut self, receipts: Vec<Receipt>) -> Result<()> {
        let mut counts = HashMap::<_, usize>::default();
        for receipt in &receipts {
            *counts.entry(&receipt.id.directory).or_default() += 1;
        }
        let is_published_now = |receipt: &&Receipt| {
            let directory = &receipt.id.directory;
            let is_last =
                self.awaited.get(directory).is_some_and(|it| it.missing == counts[directory]);
            is_last && self.publishing == Publishing::AsTheyFinish
        };
        let waiting: Vec<_> = receipts.iter().filter(|it| !is_published_now(it)).collect();
        Receipt::save_all(&waiting, self.destination.root())?;
        self.accept(receipts)?;
        if self.publishing == Publishing::AsTheyFinish && !self.swap.is_empty() {
            self.commit()?;
        }
        Ok(())
    }

    /// Adds each partition that these receipts complete to the swap.
    pub fn accept(&mut self, receipts: Vec<Receipt>) -> Result<()> {
        let mut complete = Vec::new();
        for receipt in receipts {
            let unplanned = || Error::usage("the receipt is not for a split of this plan");
            let directory = receipt.id.directory.clone();
            let awaited = self.awaited.get_mut(&directory).ok_or_else(unplanned)?;
            let place = awaited.receipts.get_mut(receipt.id.number).ok_or_else(unplanned)?;
            if receipt.id.inputs != awaited.pending.inputs {
                return Err(unplanned());
            }
            if place.replace(receipt).is_none() {
                awaited.missing -= 1;
            }
            if awaited.missing == 0 {
                complete.extend(self.awaited.remove(&directory));
            }
        }
        let records = complete.into_iter().map(|awaited| self.publish(awaited)).collect();
        self.add_records(records)
    }

    /// Adds a partition's files to the swap, and gives its record.
    fn publish(&mut self, Awaited { pending, receipts, .. }: Awaited) -> PartitionRecord {
        let directory = &pending.output.directory;
        let mut files = Vec::new();
        let mut records = Vec::new();
        let mut losses = Losses::default();
        for Receipt { id, staged, checksum, summary, bounds, rejects, .. } in
            receipts.into_iter().flatten()
        {
            let name = self.conversion.file_name(id.number);
            files.push(StagedFile::new(staged, name::join(directory, &name)));
            if let Some(rejects) = rejects {
                let path = name::join(directory, &format!("{:010}", id.number));
                self.swap.publish_note(rejects, format!("{}/{path}", manifest::REJECTS));
            }
            let size = summary.bytes_written;
            records.push(FileRecord {
                name,
                size,
                checksum: Some(checksum),
                rows: Some(summary.rows),
                bounds,
            });
            losses.merge(summary.losses);
            self.rows += summary.rows;
        }
        self.swap.replace_partition(&pending.old, files);
        PartitionRecord {
            settings: Some(self.settings),
            sources: source_records(&self.conversion.table, &pending.output),
            losses,
            keeps_rejects: self.conversion.rejects.is_some(),
            ..PartitionRecord::new(directory, records)
        }
    }

    /// Stages the records, and adds them to the swap.
    pub fn add_records(&mut self, records: Vec<PartitionRecord>) -> Result<()> {
        let root = self.destination.root();
        let records: Vec<_> =
            records.into_iter().map(|it| (it, Destination::staging_path())).collect();
        root.for_each(&records, |(record, staged)| {
            root.join(staged).put(lazysimple_store::Creation::Staged, &to_json(record))
        })?;
        for (record, staged) in records {
            self.swap.publish_note(staged, record.name().path());
        }
        Ok(())
    }

    /// The path of a file that has no receipt yet.
    pub fn first_missing(&self) -> Option<String> {
        let (directory, awaited) = self.awaited.iter().min_by_key(|(directory, _)| *directory)?;
        let number = awaited.receipts.iter().position(Option::is_none)?;
        Some(name::join(directory, &self.conversion.file_name(number)))
    }

    /// Makes the swap.
    pub fn commit(&mut self) -> Result<()> {
        for TableNote { path, bytes } in std::mem::take(&mut self.notes) {
            self.swap.replace_note(self.destination.stage(&bytes)?, &path);
        }
        self.destination.commit(&std::mem::take(&mut self.swap))
    }
}
