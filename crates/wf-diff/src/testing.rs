//! Traces of small scripts, for unit tests.

use wf_core::engine::{Engine, NoCache, Stub, VirtualTime};
use wf_core::{Rules, Script, Trace};

pub fn script(body: &str) -> Script {
    Script::new(format!("export const meta = {{ name: 'demo', description: 'Demo' }}\n{body}\n"))
}

pub fn trace(body: &str, seed: u64) -> Trace {
    Engine::new(Rules::newest()).run(&script(body), None, &mut NoCache, &mut Stub::new(seed), &mut VirtualTime)
}
