//! What can go wrong while recording or checking.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: Box<dyn std::error::Error + Send + Sync> },
    #[error("{0:?} is not a release such as 2.1.358")]
    Release(String),
    #[error("bad case: {0}")]
    Case(String),
    #[error("{command} failed: {cause}")]
    Command { command: String, cause: String },
    #[error("cannot give the client a network of its own: {0}. This needs Linux, as root or under `unshare -r`")]
    Isolation(io::Error),
    #[error("cannot start the mock API: {0}")]
    Mock(io::Error),
}

/// Names the file that an error is about.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<Box<dyn std::error::Error + Send + Sync>>> At<T> for std::result::Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::File { path: path.to_owned(), cause: cause.into() })
    }
}
