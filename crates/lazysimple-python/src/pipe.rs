//! Reads a pipe so that Ctrl-C ends the wait for its writer.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::FileTypeExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::prelude::*;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use crate::files::{FileObject, Place};

const WAIT_BETWEEN_LOOKS: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

pub struct Pipe {
    file: File,
    /// The caller's object for the pipe, which may have bytes in its buffer.
    object: Option<FileObject>,
    stop: Arc<AtomicBool>,
}

impl Pipe {
    /// `None` unless the place is a pipe.
    pub fn at(place: &Place, stop: &Arc<AtomicBool>) -> PyResult<Option<Self>> {
        let (file, object) = match place {
            Place::Named(path) if fs::metadata(path).is_ok_and(is_pipe) => {
                // Without NONBLOCK, opening waits for a writer.
                let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
                (rustix::fs::open(path, flags, Mode::empty()).ok().map(File::from), None)
            }
            Place::Named(_) => return Ok(None),
            Place::Object(object, _) => Python::attach(|py| {
                duplicate(object.bind(py))
                    .map(|file| (file, Some(FileObject(object.clone_ref(py)))))
            })?,
        };
        let pipe = file.filter(|file| file.metadata().is_ok_and(is_pipe));
        Ok(pipe.map(|file| Self { file, object, stop: stop.clone() }))
    }

    /// Python runs signal handlers only on its main thread. For any other, that one sets `stop`.
    fn wait_for_bytes(&self) -> io::Result<()> {
        loop {
            match poll(&mut [PollFd::new(&self.file, PollFlags::IN)], Some(&WAIT_BETWEEN_LOOKS)) {
                Ok(0) | Err(Errno::INTR) => {}
                Ok(_) => return Ok(()),
                Err(error) => return Err(error.into()),
            }
            Python::try_attach(|py| py.check_signals()).transpose().map_err(io::Error::other)?;
            if self.stop.load(Ordering::Relaxed) {
                return Err(io::Error::other("the job was interrupted"));
            }
        }
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.wait_for_bytes()?;
        match &self.object {
            Some(object) => object.read_with("read1", buffer),
            None => self.file.read(buffer),
        }
    }
}

fn is_pipe(metadata: fs::Metadata) -> bool {
    metadata.file_type().is_fifo()
}

/// The file of an object such as `sys.stdin.buffer`, which only buffers what its descriptor gives.
fn duplicate(object: &Bound<PyAny>) -> PyResult<Option<File>> {
    if !object.is_exact_instance(&object.py().import("io")?.getattr("BufferedReader")?) {
        return Ok(None);
    }
    let number = object.call_method0("fileno").and_then(|number| number.extract::<i32>());
    Ok(number
        .ok()
        .and_then(|number| filedescriptor::FileDescriptor::dup(&number).ok()?.as_file().ok()))
}
