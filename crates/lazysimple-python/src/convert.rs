//! A conversion, run whole or task by task. Tasks and summaries cross to Python as JSON.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

use lazysimple_table::{DirectoryJob, Location};
use pyo3::prelude::*;
use serde_json::json;

use crate::errors::{exception, usage};
use crate::files::Place;
use crate::jobs::interruptible;
use crate::table::Table;

/// The attributes of a `lazysimple._write.Target`.
#[derive(FromPyObject)]
pub struct Target {
    to: Option<String>,
    compression: Option<String>,
    file_size: Option<u64>,
    rejects: Option<String>,
    overwrite: bool,
    threads: Option<usize>,
}

#[pyclass(frozen)]
pub struct Conversion {
    conversion: lazysimple_table::Conversion,
    typed: String,
    dest: Location,
    stop: Arc<AtomicBool>,
    started: Mutex<Option<DirectoryJob>>,
}

impl Conversion {
    pub fn new(Table { table, stop }: &Table, dest: Place, target: Target) -> PyResult<Self> {
        let typed = dest.name().to_owned();
        let configure = || -> lazysimple_table::Result<_> {
            let format =
                target.to.map_or_else(|| table.format().opposite(&typed), |name| name.parse())?;
            let mut conversion = lazysimple_table::Conversion::new(table.clone(), format)
                .with_overwrite(target.overwrite);
            if let Some(name) = target.compression {
                conversion = conversion.with_compression(name.parse()?);
            }
            if let Some(bytes) = target.file_size {
                conversion = conversion.with_file_size(bytes);
            }
            if let Some(file) = target.rejects {
                conversion = conversion.with_rejects(Location::parse(&file)?);
            }
            Ok(target
                .threads
                .into_iter()
                .fold(conversion, lazysimple_table::Conversion::with_threads))
        };
        let conversion = configure().map_err(exception)?;
        Ok(Self {
            conversion,
            typed,
            dest: dest.into_dest()?,
            stop: stop.clone(),
            started: Mutex::default(),
        })
    }
}

#[pymethods]
impl Conversion {
    fn dest(&self) -> String {
        self.dest.canonical()
    }

    fn run(&self, py: Python) -> PyResult<String> {
        let Self { conversion, typed, dest, .. } = self;
        let run = || match conversion.is_directory(typed, dest)? {
            true => conversion.to_directory(dest),
            false => conversion.to_file(dest),
        };
        Ok(json!(interruptible(py, &self.stop, run)?).to_string())
    }

    /// Gives the tasks that are left.
    fn start(&self, py: Python) -> PyResult<Vec<String>> {
        let job = interruptible(py, &self.stop, || self.conversion.start(&self.dest))?;
        let tasks = job.tasks().iter().map(|task| json!(task).to_string()).collect();
        *self.started.lock().unwrap_or_else(PoisonError::into_inner) = Some(job);
        Ok(tasks)
    }

    fn run_task(&self, py: Python, task: &str) -> PyResult<String> {
        let task = serde_json::from_str(task).map_err(usage)?;
        Ok(json!(interruptible(py, &self.stop, || self.conversion.run_task(task, &self.dest))?)
            .to_string())
    }

    fn finish(&self, py: Python, results: Vec<String>) -> PyResult<String> {
        let results = results.iter().map(|result| serde_json::from_str(result));
        let results = results.collect::<Result<_, _>>().map_err(usage)?;
        let job = self.started.lock().unwrap_or_else(PoisonError::into_inner).take();
        let job = job.ok_or_else(|| usage("the conversion has not been started"))?;
        Ok(json!(interruptible(py, &self.stop, || job.finish(results))?).to_string())
    }
}
