//! Divides a table into shares of work: large files are cut, and small ones grouped.

use std::io::Read;
use std::ops::Range;

use lazysimple::driver::{Input, Run};
use lazysimple::{Codec, Options};
use serde::{Deserialize, Serialize};

use crate::store::{Entry, Location, Opened, Opener};
use crate::table::{Format, Table};

type Reader = Box<dyn Read + Send>;

/// About how much text a byte of a compressed or columnar file stands for.
const EXPANSION: u64 = 4;
/// What opening a file costs, in bytes of text.
const OPENING: u64 = 16 << 10;

/// A file, or a range of one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Part {
    /// From the table's directory. Empty if the table is one file.
    pub path: String,
    /// Of the whole file. `None` for a pipe.
    pub size: Option<u64>,
    /// The file's modification time or ETag.
    pub version: String,
    /// How it is compressed.
    pub codec: Codec,
    /// The records, or Parquet's row groups, that start in this range.
    pub range: Option<Range<u64>>,
}

/// Parts of one partition that follow each other.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Split {
    /// The text of each partition key's value, without escapes.
    pub partition: Vec<String>,
    /// In order.
    pub parts: Vec<Part>,
}

impl Part {
    pub(crate) fn whole(root: &Location, file: &Entry) -> Self {
        let codec = Codec::from_file_name(&if file.path.is_empty() {
            root.to_string()
        } else {
            file.path.clone()
        });
        Self {
            path: file.path.clone(),
            size: file.size,
            version: file.version.clone(),
            codec,
            range: None,
        }
    }

    /// About how much text it has.
    pub(crate) fn weight(&self, format: Format) -> u64 {
        let size = self.range.as_ref().map_or(self.size, |range| Some(range.end - range.start));
        let factor =
            if self.codec != Codec::None || format == Format::Parquet { EXPANSION } else { 1 };
        size.map_or(u64::MAX / 2, |size| size * factor)
    }

    pub(crate) fn opener(&self, root: &Location) -> Opener {
        root.join(&self.path).opener(self.size, &self.version)
    }

    fn input(&self, name: &str, opener: Opener) -> lazysimple::Result<Input<Reader>> {
        let input =
            match opener().map_err(|error| lazysimple::Error::from(error).with_file(name))? {
                Opened::File(file) => Input::file(file),
                Opened::Stream(reader) => Input::new(reader),
                Opened::Object(object) => Input::positional(object),
            };
        // Ranges of a file that has changed would no longer meet.
        if self.range.is_some() && input.size() != self.size {
            return Err(lazysimple::Error::from(std::io::Error::other(
                "the file changed after it was listed",
            ))
            .with_file(name));
        }
        Ok(self
            .range
            .iter()
            .fold(input.with_name(name), |input, range| input.with_byte_range(range.clone())))
    }

    /// The whole part as one run, which opens the file when it is first read.
    pub(crate) fn run(
        self,
        root: &Location,
        options: &Options,
        adjust: fn(Input<Reader>) -> Input<Reader>,
    ) -> Run {
        let (name, opener, options) =
            (root.join(&self.path).to_string(), self.opener(root), options.clone());
        let open = move || {
            self.input(&name, opener).map_or_else(Run::failed, |input| {
                adjust(input.with_codec(self.codec, Some(1))).into_run(&options)
            })
        };
        Run::new(std::iter::once_with(open).flatten())
    }
}

impl Split {
    pub(crate) fn weight(&self, format: Format) -> u64 {
        self.parts.iter().fold(0, |sum, part| sum.saturating_add(part.weight(format)))
    }
}

impl Table {
    /// Each file whole, with the index of its partition.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (Part, usize)> {
        self.0
            .listing
            .files
            .iter()
            .filter(|(file, _)| file.size != Some(0) || self.0.is_one_file)
            .map(|(file, partition)| (Part::whole(&self.0.root, file), *partition))
    }

    /// The table in order, in shares of about `bytes` of text. A file is not cut if it is
    /// compressed, has a record delimiter of its own, or is Arrow IPC.
    pub fn splits(&self, bytes: u64) -> Vec<Split> {
        let (table, bytes) = (&*self.0, bytes.max(1));
        // Parquet is read by seeking, and all readers of an open handle share one position.
        let can_cut = (table.format == Format::Parquet && table.root.is_named())
            || (table.format == Format::Text
                && !table.definition.properties.contains_key("textinputformat.record.delimiter"));
        let (mut splits, mut weight) = (Vec::<Split>::new(), 0u64);
        for (whole, partition) in self.parts() {
            let size = whole.size.filter(|_| can_cut && whole.codec == Codec::None).unwrap_or(0);
            let count = (whole.weight(table.format).saturating_add(bytes / 2) / bytes)
                .clamp(1, size.max(1));
            let edge = |index| (u128::from(size) * u128::from(index) / u128::from(count)) as u64;
            for index in 0..count {
                let part = Part {
                    range: (count > 1).then(|| edge(index)..edge(index + 1)),
                    ..whole.clone()
                };
                let (partition, added) =
                    (&table.listing.partitions[partition].0, part.weight(table.format));
                match splits.last_mut().filter(|last| {
                    last.partition == *partition && weight.saturating_add(added / 2) <= bytes
                }) {
                    Some(last) => last.parts.push(part),
                    None => {
                        splits.push(Split { partition: partition.clone(), parts: vec![part] });
                        weight = 0;
                    }
                }
                weight = weight.saturating_add(added);
            }
        }
        splits
    }

    /// The table in order, in at most `count` shares of about the same size, and of `least_bytes`
    /// or more. Each is for one of an engine's workers.
    pub fn shares(&self, count: usize, least_bytes: u64) -> Vec<Vec<Split>> {
        let weight = |split: &Split| split.weight(self.0.format).saturating_add(OPENING);
        let total = |splits: &[Split]| splits.iter().map(|split| u128::from(weight(split))).sum();
        let whole: u128 = total(&self.splits(u64::MAX));
        let count = (whole / u128::from(least_bytes.max(1))).clamp(1, count.max(1) as u128);
        let splits = self.splits(u64::try_from(whole / count / 4).unwrap_or(u64::MAX));
        let (whole, mut before): (u128, u128) = (total(&splits), 0);
        let mut shares = vec![Vec::new(); count as usize];
        for split in splits {
            let own = u128::from(weight(&split));
            shares[((before + own / 2) * count / whole) as usize].push(split);
            before += own;
        }
        shares.retain(|share| !share.is_empty());
        shares
    }

    /// About how many bytes of text a split stands for.
    pub fn size_of(&self, split: &Split) -> u64 {
        split.weight(self.0.format)
    }

    /// A split of text as runs of about `run_bytes`. A small file is opened by the worker that
    /// reads it. `threads` is for decompressing a large one.
    pub(crate) fn runs(
        &self,
        split: Split,
        run_bytes: u64,
        threads: Option<usize>,
    ) -> impl Iterator<Item = Run> + Send + use<> {
        let (table, mut parts) = (self.0.clone(), split.parts.into_iter().peekable());
        let is_small = move |part: &Part| part.weight(Format::Text) < run_bytes;
        let next = move || -> Option<Box<dyn Iterator<Item = Run> + Send>> {
            if let Some(large) = parts.next_if(|part| !is_small(part)) {
                return Some(
                    match large
                        .input(&table.root.join(&large.path).to_string(), large.opener(&table.root))
                    {
                        Ok(input) => Box::new(
                            input
                                .with_codec(large.codec, threads)
                                .runs(&table.options, run_bytes as usize),
                        ),
                        Err(error) => Box::new(std::iter::once(Run::failed(error))),
                    },
                );
            }
            let (mut group, mut weight) = (Vec::new(), 0);
            while let Some(small) = parts.next_if(|part| weight < run_bytes && is_small(part)) {
                weight += small.weight(Format::Text).max(OPENING);
                group.push(small.run(&table.root, &table.options, |input| input));
            }
            (!group.is_empty())
                .then(|| Box::new(std::iter::once(Run::new(group.into_iter().flatten()))) as _)
        };
        let interrupt = self.0.plugins.interrupt.clone();
        std::iter::from_fn(next).flatten().map(move |run| interrupt.guard(run))
    }
}
