//! The directory that each of a table's partitions is written to.

use arrow_schema::{Field, FieldRef, Fields};
use foldhash::HashMap;
use lazysimple::Losses;
use lazysimple_store::Location;

use crate::error::Result;
use crate::manifest::JobFile;
use crate::open::Table;
use crate::partition::name::{self, Level};
use crate::partition::{Coverage, Scope};
use crate::write::guards;

/// A directory of the output.
pub(super) struct OutputPartition {
    pub directory: String,
    /// The table's partitions that go there, by position. They have the same values.
    pub sources: Vec<usize>,
}

/// Where a table's partitions go.
pub(super) struct Outputs {
    /// The directory of the table that is written.
    pub root: Location,
    /// The keys that have directories below it.
    pub keys: Fields,
    pub partitions: Vec<OutputPartition>,
    /// Counts the values that cannot be named.
    pub losses: Losses,
    pub notices: Vec<String>,
    scope: Scope,
    nesting: Nesting,
}

/// How the destination stands to the table's root, if it is named like a partition.
enum Nesting {
    None,
    /// It is this directory of a table of ours, which is written to in its place.
    InTable(String),
    /// It is a table of its own, without these outer levels.
    Alone(String),
}

impl Outputs {
    pub fn new(table: &Table, dest: &Location) -> Result<Self> {
        let keys = table.partition_keys();
        let mut outputs = Self {
            root: dest.clone(),
            keys: keys.clone(),
            partitions: Vec::new(),
            losses: Losses::default(),
            notices: name::notices_of_hidden_keys(keys).collect(),
            scope: table.scope().clone(),
            nesting: Nesting::None,
        };
        outputs.name_directories(table)?;
        let levels = guards::own_levels(dest, keys);
        if !levels.is_empty() {
            outputs.nest(&levels)?;
        }
        Ok(outputs)
    }

    fn name_directories(&mut self, table: &Table) -> Result<()> {
        let options = table.options();
        let values = table.partitions()?;
        let printed = values.columns().iter().map(|column| options.print_values(column));
        let printed = printed.collect::<Result<Vec<_>, _>>()?;

        let mut positions = HashMap::default();
        let mut renamed = Vec::new();
        for (index, listed) in table.listed().iter().enumerate().filter(|it| !it.1.files.is_empty())
        {
            let mut directory = String::new();
            let mut is_renamed = false;
            for ((key, own), printed) in
                self.keys.iter().zip(&listed.partition.values).zip(&printed)
            {
                let printed = printed[index].as_deref();
                let text = match printed {
                    Some(printed) if keeps_spelling(key, own, printed) => own,
                    _ => name::text_to_write(key, printed, options, 1, &mut self.losses)?,
                };
                is_renamed |= text != own;
                name::push_level(&mut directory, key, text);
            }
            if is_renamed {
                renamed.push((index, directory.clone()));
            }
            let position = *positions.entry(directory.clone()).or_insert(self.partitions.len());
            if position == self.partitions.len() {
                self.partitions.push(OutputPartition { directory, sources: Vec::new() });
            }
            self.partitions[position].sources.push(index);
        }
        if let Some((index, directory)) = renamed.first() {
            let source = table.listed()[*index].partition.location.resolve(table.root())?;
            let others = match renamed.len() - 1 {
                0 => String::new(),
                count => format!(", and so for {count} more"),
            };
            self.notices.push(format!(
                "{source} is written as {directory}, which every engine reads alike{others}"
            ));
        }
        Ok(())
    }

    /// Takes a destination such as `out/day=1` for that partition of `out`.
    fn nest(&mut self, levels: &[Level]) -> Result<()> {
        let mut outer = String::new();
        for (key, level) in self.keys.iter().zip(levels) {
            name::push_level(&mut outer, key, &level.value);
        }
        let are_outermost = levels.len() <= self.keys.len()
            && self.keys.iter().zip(levels).all(|(key, level)| level.is_of(key));
        if !are_outermost || self.partitions.iter().any(|it| below(&outer, &it.directory).is_none())
        {
            return Err(guards::nested_in_itself(&self.root, &levels[0]));
        }
        let mut table_root = self.root.clone();
        for _ in levels {
            table_root = table_root.parent();
        }
        if matches!(JobFile::read(&table_root), Ok(Some(_))) {
            self.root = table_root;
            self.nesting = Nesting::InTable(outer);
            return Ok(());
        }
        for partition in &mut self.partitions {
            partition.directory =
                below(&outer, &partition.directory).unwrap_or_default().to_owned();
        }
        self.keys = self.keys[levels.len()..].into();
        self.nesting = Nesting::Alone(outer);
        Ok(())
    }

    /// Whether the source was asked for the partition that has this directory in the output.
    pub fn coverage(&self, directory: &str) -> Coverage {
        match &self.nesting {
            Nesting::InTable(outer) if below(outer, directory).is_none() => Coverage::Outside,
            Nesting::Alone(outer) => self.scope.coverage(&name::join(outer, directory)),
            Nesting::None | Nesting::InTable(_) => self.scope.coverage(directory),
        }
    }

    /// What all spellings of one partition's directory share. `None` if it is none of this table.
    pub fn plain_values(&self, directory: &str) -> Option<Vec<String>> {
        let levels: Vec<_> = directory.split('/').map(Level::parse).collect::<Option<_>>()?;
        let value = |(key, level): (&FieldRef, &Level)| {
            level.is_of(key).then(|| name::plain_text(key, &level.value))
        };
        if levels.len() != self.keys.len() {
            return None;
        }
        self.keys.iter().zip(&levels).map(value).collect()
    }
}

/// `month=01` keeps its name, since every engine reads 1 from it and users' paths depend on it.
fn keeps_spelling(key: &Field, own: &str, printed: &str) -> bool {
    let is_digits = own.bytes().all(|byte| byte.is_ascii_digit());
    key.data_type().is_integer()
        && is_digits
        && !own.is_empty()
        && name::plain_text(key, own) == printed
}

/// The rest of `directory`, if it is `outer` or inside it.
fn below<'a>(outer: &str, directory: &'a str) -> Option<&'a str> {
    let rest = directory.strip_prefix(outer)?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}
