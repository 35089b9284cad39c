//! Gets a user from nothing to a running model.
