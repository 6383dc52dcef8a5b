//! Rust's errors as the exceptions of `lazysimple._errors`.

use std::error::Error as _;
use std::io;

use lazysimple::{ErrorKind, FrontEnd};
use lazysimple_table::Error;
use pyo3::prelude::*;
use pyo3::types::PyDict;

pyo3::import_exception!(lazysimple._errors, UsageError);

pub fn usage(message: impl ToString) -> PyErr {
    UsageError::new_err(message.to_string())
}

pub fn exception(error: impl Into<Error>) -> PyErr {
    let error = error.into().worded_for(FrontEnd::Python);
    Python::attach(|py| build(py, &error).unwrap_or_else(|failure| failure))
}

fn build(py: Python, error: &Error) -> PyResult<PyErr> {
    let module = py.import("lazysimple._errors")?;
    let message = error.to_string();
    let io_error = match error {
        Error::Io { source, .. } | Error::Arrow(arrow_schema::ArrowError::IoError(_, source)) => {
            Some(source)
        }
        Error::Text(text) => text.source().and_then(|source| source.downcast_ref()),
        _ => None,
    };
    // What a Python file object raised.
    if let Some(raised) = io_error.and_then(|error| error.get_ref()?.downcast_ref::<PyErr>()) {
        return Ok(raised.clone_ref(py));
    }
    let is_damage = |kind: &io::ErrorKind| {
        matches!(kind, io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof)
    };
    let exists = matches!(error, Error::Exists(_)).then_some(io::ErrorKind::AlreadyExists);
    if let Some(kind) = io_error.map(io::Error::kind).or(exists).filter(|kind| !is_damage(kind)) {
        return Ok(io::Error::new(kind, message).into());
    }
    let (mut class, place) = ("DataError", PyDict::new(py));
    match error {
        Error::Usage(_) | Error::Schema(_) => class = "UsageError",
        Error::Text(text) => {
            place.set_item("cause", text.message())?;
            place.set_item("file", text.file())?;
            place.set_item("line", text.line())?;
            place.set_item("row", text.row())?;
            place.set_item("offset", text.offset())?;
            place.set_item("column", text.column())?;
            match text.kind() {
                ErrorKind::Loss(kind) => place.set_item("kind", kind.name())?,
                ErrorKind::Schema | ErrorKind::Options => class = "UsageError",
                _ => {}
            }
        }
        _ => {}
    }
    Ok(PyErr::from_value(module.call_method(class, (message,), Some(&place))?))
}
