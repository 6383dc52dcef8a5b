//! A conversion, run whole or split by split. Splits, receipts and summaries cross to Python as JSON.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lazysimple_table::{Location, Plan, Rerun, RerunFlags};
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
    engine: Option<String>,
    file_size: Option<u64>,
    rejects: Option<String>,
    sync: bool,
    delete: bool,
    overwrite: bool,
    threads: Option<usize>,
}

#[pyclass(frozen)]
pub struct Conversion {
    conversion: lazysimple_table::Conversion,
    typed: String,
    dest: Location,
    stop: Arc<AtomicBool>,
    plan: Mutex<Option<Plan>>,
}

impl Conversion {
    pub fn new(Table { table, stop }: &Table, dest: Place, target: Target) -> PyResult<Self> {
        let typed = dest.name().to_owned();
        let configure = || -> lazysimple_table::Result<_> {
            let format =
                target.to.map_or_else(|| table.format().opposite(&typed), |name| name.parse())?;
            let flags = RerunFlags {
                sync: target.sync,
                delete: target.delete,
                overwrite: target.overwrite,
            };
            let mut conversion = lazysimple_table::Conversion::new(table.clone(), format)
                .with_rerun(Rerun::try_from(flags)?);
            if let Some(name) = target.compression {
                conversion = conversion.with_compression(name.parse()?);
            }
            if let Some(name) = target.engine {
                conversion =
                    conversion.with_engine(name.parse().map_err(lazysimple_table::Error::usage)?);
            }
            if let Some(bytes) = target.file_size {
                conversion = conversion.with_file_size(bytes);
            }
            if let Some(file) = target.rejects {
                conversion = conversion.with_rejects(Location::parse(&file)?);
            }
            if let Some(threads) = target.threads {
                conversion = conversion.with_threads(threads);
            }
            Ok(conversion)
        };
        let conversion = configure().map_err(exception)?;
        Ok(Self {
            conversion,
            typed,
            dest: dest.into_dest()?,
            stop: stop.clone(),
            plan: Mutex::default(),
        })
    }

    fn plan_slot(&self) -> MutexGuard<'_, Option<Plan>> {
        self.plan.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Conversion {
    fn run(&self, py: Python) -> PyResult<String> {
        let Self { conversion, typed, dest, .. } = self;
        let run = || match conversion.is_directory(typed, dest)? {
            true => conversion.to_directory(dest),
            false => conversion.to_file(dest),
        };
        Ok(json!(interruptible(py, &self.stop, run)?).to_string())
    }

    /// Locks the destination. Gives the table's directory, and the splits that are left to write.
    fn plan(&self, py: Python) -> PyResult<(String, Vec<String>)> {
        let plan = interruptible(py, &self.stop, || self.conversion.plan(&self.dest))?;
        let splits = plan.splits().iter().map(|split| json!(split).to_string()).collect();
        let root = plan.root().canonical();
        *self.plan_slot() = Some(plan);
        Ok((root, splits))
    }

    fn write_split(&self, py: Python, split: &str) -> PyResult<String> {
        let split = serde_json::from_str(split).map_err(usage)?;
        let write = || self.conversion.write_split(split, &self.dest);
        Ok(json!(interruptible(py, &self.stop, write)?).to_string())
    }

    fn finish(&self, py: Python, receipts: Vec<String>) -> PyResult<String> {
        let receipts = receipts.iter().map(|receipt| serde_json::from_str(receipt));
        let receipts = receipts.collect::<Result<_, _>>().map_err(usage)?;
        let plan = self.plan_slot().take().ok_or_else(|| usage("the conversion has no plan"))?;
        Ok(json!(interruptible(py, &self.stop, || plan.finish(receipts))?).to_string())
    }

    /// Gives the destination's lock up, if the plan was not finished.
    fn close(&self, py: Python) {
        let plan = self.plan_slot().take();
        py.detach(|| drop(plan));
    }
}
