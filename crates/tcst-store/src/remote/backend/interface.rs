//! What every kind of remote provides.

use std::time::Instant;

use crate::remote::error::RemoteError;

/// An object's name, `GROUP/FILE`, and its content.
pub(crate) type Object = (String, Vec<u8>);

/// Storage for opaque objects. Each method returns [`RemoteError::Timeout`] at `deadline`.
pub(crate) trait Backend {
    fn list_objects(&mut self, deadline: Instant) -> Result<Vec<String>, RemoteError>;

    /// The contents of objects from the last listing, in the order of `names`.
    fn get_objects(
        &mut self,
        names: &[String],
        deadline: Instant,
    ) -> Result<Vec<Vec<u8>>, RemoteError>;

    /// Stores each object atomically, replacing any of the same name.
    fn put_objects(&mut self, objects: Vec<Object>, deadline: Instant) -> Result<(), RemoteError>;

    /// Stores `object`, or fails if its name is taken. Of concurrent calls at most one succeeds.
    fn create_object(&mut self, object: Object, deadline: Instant) -> Result<(), RemoteError>;

    /// Deletes objects. One that does not exist is no error.
    fn delete_objects(&mut self, names: &[String], deadline: Instant) -> Result<(), RemoteError>;
}
