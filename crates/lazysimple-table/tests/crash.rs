//! Fails, and separately stops dead, at every store operation of each way to write a directory.
//!
//! By default the destination is local. With `CRASH_TEST_URL` it is below that `s3://` URL, and
//! `CRASH_TEST_STRIDE=N` tries only every Nth point. `CRASH_TEST_SEED` changes the tables.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use lazysimple_schema::TableDefinition;
use lazysimple_store::{Action, Creation, Depth, Moment};
use lazysimple_table::{
    Conversion, Format, IfExists, Location, Rerun, Result, Table, TableBuilder,
};

/// Each partition's rows, sorted. No two rows anywhere are equal.
type Rows = BTreeMap<String, Vec<String>>;

const DIED: i32 = 9;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Job {
    First,
    Sync,
    Overwrite,
    /// `write_table` or `COPY TO`, over earlier output.
    Write,
}

const JOBS: [Job; 4] = [Job::First, Job::Sync, Job::Overwrite, Job::Write];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Mishap {
    /// One operation gives an error, before it has had its effect or after.
    Failure,
    /// The process ends, and cleans nothing up.
    Death,
}

fn setting(name: &str) -> Option<String> {
    std::env::var(format!("CRASH_TEST_{name}")).ok()
}

fn number(name: &str) -> Option<usize> {
    setting(name).map(|text| text.parse().unwrap())
}

fn open(source: &Path) -> Table {
    let ddl = "CREATE TABLE t (s string) PARTITIONED BY (day int)";
    let definition = TableDefinition::parse(ddl, None).unwrap();
    TableBuilder::new(source.to_owned().into()).with_definition(definition).open().unwrap()
}

fn run(job: Job, source: &Path, dest: &Location) -> Result<()> {
    let table = open(source);
    let rerun = match job {
        Job::First => Rerun::Resume,
        Job::Sync => Rerun::SyncAndDelete,
        Job::Overwrite => Rerun::Overwrite,
        Job::Write => {
            let writer = table.writer().with_if_exists(IfExists::Replace);
            return writer.to_directory(table.read(None, None)?, dest).map(drop);
        }
    };
    let conversion = Conversion::new(table, Format::Text).with_file_size(1000).with_threads(1);
    conversion.with_rerun(rerun).to_directory(dest).map(drop)
}

/// Makes `old` and `new` in `folder`, and gives their rows. Between them, a partition of one file
/// and one of several change, one goes, one comes, and one stays.
fn make_sources(folder: &Path) -> (Rows, Rows) {
    let mut rng = fastrand::Rng::with_seed(number("SEED").unwrap_or(1) as u64);
    let mut make = |source: &str, day: u32, files: usize| {
        let directory = folder.join(format!("{source}/day={day}"));
        std::fs::create_dir_all(&directory).unwrap();
        let count = if files == 1 { rng.usize(1..30) } else { 50 * files + rng.usize(..10) };
        let mut rows: Vec<_> = (0..count).map(|_| format!("row{:016x}", rng.u64(..))).collect();
        std::fs::write(directory.join("000000_0"), rows.join("\n") + "\n").unwrap();
        rows.sort();
        (format!("day={day}"), rows)
    };
    let unchanged = make("both", 5, 1);
    let old =
        Rows::from([make("old", 1, 1), make("old", 2, 3), make("old", 3, 1), unchanged.clone()]);
    let new = Rows::from([make("new", 1, 1), make("new", 2, 2), make("new", 4, 2), unchanged]);
    for source in ["old", "new"] {
        std::os::unix::fs::symlink("../both/day=5", folder.join(source).join("day=5")).unwrap();
    }
    (old, new)
}

/// Every file of a destination, by path.
struct Snapshot(BTreeMap<String, Vec<u8>>);

impl Snapshot {
    fn take(dest: &Location) -> Self {
        let files = Mutex::new(BTreeMap::new());
        if dest.exists().unwrap() {
            let read = |file: &lazysimple_store::Entry| {
                let bytes = dest.join(&file.path).read()?.unwrap_or_default();
                files.lock().unwrap().insert(file.path.clone(), bytes);
                Ok::<_, lazysimple_store::Error>(())
            };
            dest.for_each(&dest.list(Depth::All, &|_| true).unwrap(), read).unwrap();
        }
        Self(files.into_inner().unwrap())
    }

    fn restore(&self, dest: &Location) {
        let files: Vec<_> = self.0.iter().collect();
        dest.for_each(&files, |(path, bytes)| dest.join(path).put(Creation::Staged, bytes))
            .unwrap();
    }

    fn remove_from(&self, dest: &Location) {
        let paths: Vec<_> = self.0.keys().collect();
        dest.for_each(&paths, |path| dest.join(path).remove()).unwrap();
    }

    /// What an engine reads.
    fn visible(&self) -> Rows {
        let mut rows = Rows::new();
        for (path, bytes) in self.0.iter().filter(|(path, _)| !path.starts_with(['_', '.'])) {
            let own = rows.entry(path.split('/').next().unwrap().to_owned()).or_default();
            own.extend(str::from_utf8(bytes).unwrap().lines().map(str::to_owned));
            own.sort();
        }
        rows
    }

    fn holds(&self, rows: Option<&Vec<String>>) -> bool {
        let texts = self.0.values().map(|bytes| str::from_utf8(bytes).unwrap());
        let lines: BTreeSet<_> = texts.flat_map(str::lines).collect();
        rows.into_iter().flatten().all(|row| lines.contains(&**row))
    }

    fn check_interrupted(&self, old: &Rows, new: &Rows, case: &str) {
        let visible = self.visible();
        if !self.0.contains_key("_UNFINISHED") {
            assert!(visible == *old || visible == *new, "{case}: a mixed table is not marked");
            return;
        }
        for day in old.keys().chain(new.keys()) {
            let is_whole = [old.get(day), new.get(day)].contains(&visible.get(day));
            let has_both = self.holds(old.get(day)) && self.holds(new.get(day));
            assert!(is_whole || has_both, "{case}: {day} has lost rows");
        }
    }

    fn check_finished(&self, new: &Rows, case: &str) {
        assert!(self.visible() == *new, "{case}: the next run ends with other rows");
        assert!(self.0.contains_key("_SUCCESS"), "{case}: there is no _SUCCESS");
        let is_leftover = |path: &&String| {
            ["_UNFINISHED", "staged/", "old/", "intent", ".lazysimple-"]
                .iter()
                .any(|it| path.contains(it))
        };
        assert_eq!(self.0.keys().find(is_leftover), None, "{case}");
    }
}

/// The destination, on which the operation numbered `point` meets with `mishap`. The counter says
/// how many points were reached.
fn unlucky(dest: &Location, mishap: Mishap, point: usize) -> (Location, Arc<AtomicUsize>) {
    let reached = Arc::new(AtomicUsize::new(0));
    let counter = reached.clone();
    let is_local = dest.local_path().is_some();
    let observed = dest.clone().with_observer(move |operation| {
        // An upload only gathers bytes until it is committed.
        let reaches_store = is_local || !matches!(operation.action, Action::Create | Action::Write);
        // Dying after one operation is dying before the next.
        let is_point =
            reaches_store && (mishap == Mishap::Failure || operation.moment == Moment::Before);
        if !is_point || counter.fetch_add(1, Ordering::SeqCst) != point {
            return Ok(());
        }
        match mishap {
            Mishap::Failure => Err(std::io::Error::other("a mishap")),
            Mishap::Death => std::process::exit(DIED),
        }
    });
    (observed, reached)
}

/// Runs the job with a mishap at `point`. Gives false if it has no such point.
fn interrupt(job: Job, mishap: Mishap, point: usize, source: &Path, dest: &Location) -> bool {
    if mishap == Mishap::Failure {
        let (observed, reached) = unlucky(dest, mishap, point);
        let outcome = run(job, source, &observed);
        let is_reached = reached.load(Ordering::SeqCst) > point;
        assert!(is_reached || outcome.is_ok(), "{job:?}: {outcome:?}");
        return is_reached;
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--ignored", "--exact", "the_process_that_dies"]).stdout(Stdio::null());
    child.env("CRASH_TEST_JOB", JOBS.iter().position(|it| *it == job).unwrap().to_string());
    child.env("CRASH_TEST_POINT", point.to_string());
    child.env("CRASH_TEST_SOURCE", source).env("CRASH_TEST_DEST", dest.to_string());
    let code = child.status().unwrap().code();
    assert!(matches!(code, Some(0 | DIED)), "{job:?} at {point} ended with {code:?}");
    code == Some(DIED)
}

#[test]
#[ignore = "the other tests run it in a process of its own"]
fn the_process_that_dies() {
    let Some(dest) = setting("DEST") else { return };
    let (dest, _) =
        unlucky(&Location::parse(&dest).unwrap(), Mishap::Death, number("POINT").unwrap());
    run(JOBS[number("JOB").unwrap()], Path::new(&setting("SOURCE").unwrap()), &dest).unwrap();
}

/// In memory where there is such a place, since thousands of runs would wait for a disk.
fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

fn try_every_point(mishap: Mishap) {
    let folder = scratch();
    let (old, new) = make_sources(folder.path());
    let source = folder.path().join("new");
    let root = match setting("URL") {
        Some(url) => Location::parse(&url).unwrap().join(&format!("{mishap:?}")),
        None => PathBuf::from(folder.path()).into(),
    };
    run(Job::First, &folder.path().join("old"), &root.join("earlier")).unwrap();
    let earlier = Snapshot::take(&root.join("earlier"));
    assert_eq!(earlier.visible(), old);
    assert!(earlier.0.contains_key("day=2/part-00002"), "a partition should have several files");

    let stride = number("STRIDE").unwrap_or(1);
    for job in JOBS {
        let old = if job == Job::First { &Rows::new() } else { &old };
        let mut tried = 0;
        for point in (0..).step_by(stride) {
            let case = &format!("{job:?} with a {mishap:?} at {point}");
            let dest = root.join(&format!("{job:?}-{point}"));
            if job != Job::First {
                earlier.restore(&dest);
            }
            let is_reached = interrupt(job, mishap, point, &source, &dest);
            let interrupted = Snapshot::take(&dest);
            interrupted.check_interrupted(old, &new, case);
            if interrupted.0.contains_key("_UNFINISHED") {
                let refusal = TableBuilder::new(dest.clone()).open().err().expect(case);
                assert!(refusal.to_string().contains("unfinished"), "{case}: {refusal}");
            }

            run(job, &source, &dest).unwrap_or_else(|error| panic!("{case}: {error}"));
            let finished = Snapshot::take(&dest);
            finished.check_finished(&new, case);
            finished.remove_from(&dest);
            if !is_reached {
                break;
            }
            tried += 1;
        }
        println!("{job:?}, {mishap:?}: {tried} points");
        assert!(tried * stride >= 20);
    }
}

#[test]
fn a_failure_at_any_point_costs_no_rows() {
    try_every_point(Mishap::Failure);
}

#[test]
fn a_death_at_any_point_costs_no_rows() {
    try_every_point(Mishap::Death);
}

/// A power cut keeps only what was flushed, so the order of flushes is what protects the rows.
#[test]
fn nothing_is_replaced_before_its_replacement_is_flushed() {
    let folder = scratch();
    make_sources(folder.path());
    let dest = Location::from(folder.path().join("out"));
    run(Job::First, &folder.path().join("old"), &dest).unwrap();
    let steps = Arc::new(Mutex::new(Vec::new()));
    let noted = steps.clone();
    let observed = dest.with_observer(move |operation| {
        let step = match (operation.action, operation.location) {
            (Action::Commit, path) if path.contains("staged/") && !path.ends_with("receipts") => {
                "stage"
            }
            (Action::Flush, _) => "flush",
            (Action::Commit, path) if path.ends_with("intent.json") => "intend",
            (Action::Rename, _) => "move",
            (Action::Remove, path) if path.contains("_lazysimple/old/") => "discard",
            (Action::Commit, path) if path.ends_with("_SUCCESS") => "succeed",
            _ => return Ok(()),
        };
        noted.lock().unwrap().push(step);
        Ok(())
    });
    run(Job::Sync, &folder.path().join("new"), &observed).unwrap();
    let mut steps = steps.lock().unwrap();
    steps.dedup();
    let end = ["stage", "flush", "intend", "move", "flush", "discard", "flush", "succeed"];
    assert!(steps.ends_with(&end), "{steps:?}");
}
