//! Tests of the public interface, in one binary so that it links once.

mod canonical;
mod cases;
mod codecs;
mod conformance;
mod differential;
mod flat;
mod inference;
mod layouts;
mod properties;
mod random;
mod reading;
mod rows;
mod sources;
mod strict;
mod writing;
