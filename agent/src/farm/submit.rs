//! Puts a plan in a server's queue.

use super::api::{Api, Unanswered};
use crate::os::fault::bad_input;
use anyhow::Result;
use patchbench_model::farm::{Consequence, Scheduled, Submission};
use patchbench_model::{Features, Files, Spec};

const ROUTE: &str = "/plans";

pub fn submit(api: &Api, submission: &Submission, say: fn(&str)) -> Result<Scheduled> {
    // A server may hang up on a large body for a route that it lacks, so ask again without one.
    let lacks_route = || api.get(ROUTE).is_err_and(|error| error.status == Some(404));
    match api.call(ROUTE, submission) {
        Err(_) if lacks_route() => submit_as_spec(api, submission, say),
        answer => answer.map_err(blame),
    }
}

/// A server of the first release takes only a spec with its files.
fn submit_as_spec(api: &Api, submission: &Submission, say: fn(&str)) -> Result<Scheduled> {
    let Submission { plan, queue, .. } = submission;
    let features = Features::of_plan(plan);
    if !features.is_empty() {
        return Err(bad_input(format!(
            "this plan uses {features}, which {} does not know; upgrade the server",
            api.address()
        )));
    }
    if plan.measure.reference.is_some() {
        say(
            "warning: this server cannot take --reference, so only comparisons with the base decide when the run stops; upgrade the server",
        );
    }
    let (spec, files) = patchbench_intake::unplan(plan);
    let spec = patchbench_intake::spec::to_toml(&Spec { queue: queue.clone(), ..spec });
    let boundary = format!("{:032x}", rand::random::<u128>());
    let kind = format!("multipart/form-data; boundary={boundary}");
    let answer = api.post("/runs", &kind, &multipart(&boundary, &spec, &files));
    answer.and_then(|answer| api.parse(&answer)).map_err(blame)
}

pub fn blame(error: Unanswered) -> anyhow::Error {
    if error.consequence == Consequence::Drop { bad_input(error) } else { error.into() }
}

fn multipart(boundary: &str, spec: &str, files: &Files) -> Vec<u8> {
    let files = files.iter().map(|(name, content)| ("file", name.as_str(), content.0.as_slice()));
    let mut body = Vec::new();
    for (part, name, content) in
        std::iter::once(("spec", "bench.toml", spec.as_bytes())).chain(files)
    {
        let name = name.replace('"', "\\\"");
        body.extend(format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{part}\"; filename=\"{name}\"\r\n\r\n").bytes());
        body.extend([content, b"\r\n"].concat());
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    body
}
