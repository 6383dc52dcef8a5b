//! Divides a table into splits: large files are cut, and small ones grouped.

use std::iter;

use lazysimple::Codec;
use lazysimple::driver::Run;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::format::{Format, TableFile};
use crate::open::Table;
use crate::partition::{ListedPartition, Partition};

/// What opening a file costs, in bytes of text.
const OPENING: u64 = 16 << 10;

/// One task's share of a partition. It can be sent to another machine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Split {
    /// The partition that it is of.
    pub partition: Partition,
    /// Files, or ranges of them, that follow each other.
    pub files: Vec<TableFile>,
}

impl Table {
    /// The table in order, in splits of about `bytes` of text. A file is not cut if it is
    /// compressed, has a record delimiter of its own, or is Arrow IPC.
    pub fn splits(&self, bytes: u64) -> Vec<Split> {
        self.listed().iter().flat_map(|listed| self.splits_of(listed, bytes)).collect()
    }

    pub(crate) fn splits_of(&self, listed: &ListedPartition, bytes: u64) -> Vec<Split> {
        let format = self.storage(&listed.partition).format;
        let bytes = bytes.max(1);
        let mut splits: Vec<Split> = Vec::new();
        let mut weight = 0u64;
        for whole in listed.files.iter().filter(|file| !file.is_empty() || self.is_one_file()) {
            let mut count = whole.weight(format).saturating_add(bytes / 2) / bytes;
            if count > 1 && !self.can_cut(&listed.partition, whole) {
                count = 1;
            }
            for file in cut(whole, count) {
                let added = file.weight(format);
                match splits.last_mut() {
                    Some(last) if weight.saturating_add(added / 2) <= bytes => {
                        last.files.push(file)
                    }
                    _ => {
                        splits
                            .push(Split { partition: listed.partition.clone(), files: vec![file] });
                        weight = 0;
                    }
                }
                weight = weight.saturating_add(added);
            }
        }
        splits
    }

    fn can_cut(&self, partition: &Partition, file: &TableFile) -> bool {
        let storage = self.storage(partition);
        let has_cuts = match storage.format {
            // Parquet is read by seeking, and all readers of an open handle share one position.
            Format::Parquet => self.root().is_named(),
            Format::Text => {
                !storage.options.properties().contains_key("textinputformat.record.delimiter")
            }
            Format::Arrow | Format::Records => false,
        };
        has_cuts && file.codec == Codec::None && file.size.is_some()
    }

    /// The table's splits in order, dealt to at most `workers` so that each has about as much to
    /// read, and `least_bytes` or more.
    pub fn splits_by_worker(&self, workers: usize, least_bytes: u64) -> Vec<Vec<Split>> {
        let weight = |split: &Split| u128::from(self.size_of(split).saturating_add(OPENING));
        let whole: u128 = self.splits(u64::MAX).iter().map(weight).sum();
        let workers = (whole / u128::from(least_bytes.max(1))).clamp(1, workers.max(1) as u128);
        let splits = self.splits(u64::try_from(whole / workers / 4).unwrap_or(u64::MAX));

        let whole: u128 = splits.iter().map(weight).sum();
        let mut before = 0;
        let mut dealt = vec![Vec::new(); workers as usize];
        for split in splits {
            let own = weight(&split);
            dealt[((before + own / 2) * workers / whole) as usize].push(split);
            before += own;
        }
        dealt.retain(|splits| !splits.is_empty());
        dealt
    }

    /// About how many bytes of text a split stands for.
    pub fn size_of(&self, split: &Split) -> u64 {
        self.weight_of(&split.partition, &split.files)
    }

    pub(crate) fn weight_of(&self, partition: &Partition, files: &[TableFile]) -> u64 {
        let format = self.storages().get(partition.storage).map_or(self.format(), |it| it.format);
        files.iter().fold(0, |sum, file| sum.saturating_add(file.weight(format)))
    }

    /// The chunks of a split of text, in runs of about `run_bytes`, each for one thread. That thread
    /// opens a small file. `threads` is for decompressing a large one.
    pub(crate) fn runs(
        &self,
        split: Split,
        run_bytes: u64,
        threads: Option<usize>,
    ) -> Result<impl Iterator<Item = Run> + Send + use<>> {
        let directory = split.partition.location.resolve(self.root())?;
        let table = self.clone();
        let mut files = split.files.into_iter().peekable();
        let is_small = move |file: &TableFile| file.weight(Format::Text) < run_bytes;
        let next = move || -> Option<Box<dyn Iterator<Item = Run> + Send>> {
            let options = &table.storage(&split.partition).options;
            if let Some(large) = files.next_if(|file| !is_small(file)) {
                return Some(match large.open_text(&directory) {
                    Ok(input) => {
                        let input = input.with_codec(large.codec, threads);
                        Box::new(input.runs(options, run_bytes as usize))
                    }
                    Err(error) => Box::new(iter::once(Run::failed(error))),
                });
            }
            files.peek()?;
            let mut group = Vec::new();
            let mut weight = 0;
            while let Some(small) = files.next_if(|file| weight < run_bytes && is_small(file)) {
                weight += small.weight(Format::Text).max(OPENING);
                group.push(small.chunks(&directory, options));
            }
            Some(Box::new(iter::once(Run::new(group.into_iter().flatten()))))
        };
        let interrupt = self.interrupt().clone();
        Ok(iter::from_fn(next).flatten().map(move |run| interrupt.guard(run)))
    }
}

/// The file in `count` ranges of one length, or whole.
fn cut(whole: &TableFile, count: u64) -> impl Iterator<Item = TableFile> {
    let size = whole.size.unwrap_or(0);
    let count = count.clamp(1, size.max(1));
    let edge = move |index| (u128::from(size) * u128::from(index) / u128::from(count)) as u64;
    (0..count).map(move |index| TableFile {
        range: (count > 1).then(|| edge(index)..edge(index + 1)),
        ..whole.clone()
    })
}
