//! The fuzz targets without a fuzzer.

mod findings;
mod mutation;
