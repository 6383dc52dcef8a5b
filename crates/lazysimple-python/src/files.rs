//! Paths, URLs and Python's binary file objects as locations.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use lazysimple_table::Location;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::errors::exception;

#[derive(FromPyObject)]
pub enum Place {
    Named(String),
    /// With its name.
    Object(Py<PyAny>, String),
}

pub struct FileObject(pub Py<PyAny>);

impl Place {
    pub fn name(&self) -> &str {
        match self {
            Self::Named(name) | Self::Object(_, name) => name,
        }
    }

    /// Setting `stop` ends a wait for a pipe.
    pub fn into_source(self, stop: &Arc<AtomicBool>) -> PyResult<Location> {
        #[cfg(unix)]
        if let Some(pipe) = crate::pipe::Pipe::at(&self, stop)? {
            return Ok(Location::from_reader(pipe, self.name()));
        }
        match self {
            Self::Named(name) => Location::parse(&name).map_err(exception),
            Self::Object(file, name) => Ok(Location::from_reader(FileObject(file), &name)),
        }
    }

    pub fn into_dest(self) -> PyResult<Location> {
        match self {
            Self::Object(file, name) => Ok(Location::from_writer(FileObject(file), &name)),
            Self::Named(name) => Location::parse(&name).map_err(exception),
        }
    }
}

impl FileObject {
    pub fn read_with(&self, method: &str, mut buffer: &mut [u8]) -> io::Result<usize> {
        let bytes: PyBackedBytes =
            self.call(|file| Ok(file.call_method1(method, (buffer.len(),))?.extract()?))?;
        buffer.write_all(&bytes)?;
        Ok(bytes.len())
    }

    /// The exception stays inside the error, for `exception` to raise again.
    fn call<T>(&self, work: impl FnOnce(&Bound<PyAny>) -> PyResult<T>) -> io::Result<T> {
        Python::try_attach(|py| work(self.0.bind(py)).map_err(io::Error::other))
            .unwrap_or_else(|| Err(io::Error::other("Python is shutting down")))
    }
}

impl Read for FileObject {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_with("read", buffer)
    }
}

impl Write for FileObject {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written: Option<usize> = self.call(|file| {
            let written = file.call_method1("write", (PyBytes::new(file.py(), bytes),))?;
            // `None` from a raw file means that it would block. Others may just return nothing.
            if written.is_none()
                && !file.is_instance(&file.py().import("io")?.getattr("RawIOBase")?)?
            {
                return Ok(Some(bytes.len()));
            }
            written.extract()
        })?;
        Ok(written.ok_or(io::ErrorKind::WouldBlock)?.min(bytes.len()))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
