//! The specs, plans and results that patchbench's programs exchange. No I/O happens here.

pub mod blob;
pub mod builtin;
pub mod design;
pub mod evidence;
pub mod farm;
mod features;
pub mod id;
mod keywords;
pub mod limits;
mod message_id;
pub mod metrics;
pub mod options;
pub mod plan;
pub mod provenance;
pub mod reach;
pub mod result;
pub mod sample;
pub mod spec;
pub mod suite;
pub mod time_series;
pub mod value;
pub mod words;
pub mod workload;

pub use blob::{Blob, Files};
pub use design::{Better, Cell, Design, Metric, Rule};
pub use evidence::{Check, Evidence, Finding, FindingKind};
pub use features::Features;
pub use id::RunId;
pub use message_id::MessageId;
pub use plan::{Measure, Patch, Pin, Plan, Source, Stop, Variant};
pub use provenance::{Host, Provenance};
pub use result::{Event, Progress, RunResult, Status};
pub use sample::{Failure, Outcome, Trial};
pub use spec::{Layouts, Mode, Pinning, Protocol, Spec};
pub use value::{Axes, Percent, Span, Value};
pub use workload::Workload;
