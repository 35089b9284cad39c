//! Runs processes in the sandbox.
