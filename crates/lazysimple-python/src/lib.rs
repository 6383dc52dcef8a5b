//! `lazysimple._native`. The package's Python modules are its only callers.

mod batches;
mod convert;
mod describe;
mod errors;
mod files;
mod jobs;
#[cfg(unix)]
mod pipe;
mod table;

use lazysimple_table::{SchemaSource, TableSpec};
use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyfunction]
fn run_command(py: Python, arguments: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| lazysimple_cli::run(arguments))
}

#[pyfunction]
fn read_text(path: std::path::PathBuf) -> std::io::Result<String> {
    lazysimple_table::read_text(&path)
}

/// Whether a `schema` that is a string is the path of a file.
#[pyfunction]
fn is_schema_file(text: &str) -> bool {
    matches!(SchemaSource::parse(text), SchemaSource::File(_))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    jobs::note_first_process();
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("OPTION_NAMES", TableSpec::NAMES.to_vec())?;
    module.add_function(wrap_pyfunction!(is_schema_file, module)?)?;
    module.add_class::<table::Table>()?;
    module.add_function(wrap_pyfunction!(read_text, module)?)?;
    module.add_function(wrap_pyfunction!(run_command, module)?)
}
