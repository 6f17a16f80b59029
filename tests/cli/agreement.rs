//! Every command gives the same counts and dollars, on every recording.

use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use rayon::prelude::*;
use serde_json::{Value, json};
use wf_record::Step;

use crate::support::{Scene, corpus};

/// The disagreements found in one recording.
struct Audit {
    scene: Scene,
    found: Vec<String>,
}

impl Audit {
    /// `None` where the command refuses, as `plan` does for a script that the client would.
    fn answer(&self, args: &[&str]) -> Option<Value> {
        let output = self.scene.output(&[args, &["--json"]].concat());
        (output.status.code() != Some(2)).then(|| serde_json::from_slice(&output.stdout).unwrap())
    }

    fn same(&mut self, what: &str, figures: &[&Value]) {
        if figures.iter().any(|figure| figure.is_null() || *figure != figures[0]) {
            self.found.push(format!("{what}: {}", json!(figures)));
        }
    }

    fn says(&mut self, who: &str, text: &str, words: &str) {
        if !text.contains(words) {
            self.found.push(format!("{who} does not say {words:?}"));
        }
    }

    fn past_launches(&mut self, cost: &Value) {
        let show = self.answer(&["show"]).unwrap();
        for (shown, costed) in list(&show["launches"]).iter().zip(list(&cost["launches"])) {
            // Where the files do not show the count, both must say so.
            self.same("cached in show and cost", &[&json!([shown["cached"]]), &json!([costed["cached_calls"]])]);
            for figure in ["spent", "saved", "paid_again"] {
                self.same(figure, &[&shown[figure], &costed[figure]]);
            }
        }
        let (why, last) = (self.answer(&["why-miss"]).unwrap(), list(&cost["launches"]).last().unwrap());
        let listed = count(&show["calls"], |call| call["cached"] == true);
        self.same(
            "cached in why-miss, cost and show's calls",
            &[&why["counts"]["cached"], &last["cached_calls"], &listed],
        );
        self.same("paid again in why-miss and cost", &[&why["counts"]["paid_again"], &last["calls_paid_again"]]);
        for figure in ["spent", "saved", "paid_again"] {
            self.same(&format!("{figure} in why-miss and cost"), &[&why["cost"][figure], &last[figure]]);
        }

        let page = String::from_utf8(self.scene.output(&["report", "-o", "-"]).stdout).unwrap();
        let calls: u64 =
            list(&cost["launches"]).iter().map(|launch| launch["calls_paid_again"].as_u64().unwrap()).sum();
        if calls == 0 {
            let is_in_doubt = list(&show["launches"]).iter().any(|launch| launch["cached"].is_null());
            return self.says(
                "the report",
                &page,
                if is_in_doubt { "cannot tell whether" } else { "No finished call" },
            );
        }
        self.says("the report's filter", &page, &format!("paid again <b>{calls}</b>"));
        self.says("the report", &page, &format!("Paid again for {calls} finished call"));
        let headline = page.split("Paid again for ").nth(1).and_then(|rest| rest.lines().next());
        self.says("the report's headline", headline.unwrap_or_default(), &dollars(&cost["total"]["paid_again"]));
    }

    /// Says whether the hook gave figures.
    fn next_launch(&mut self, cost: &Value) -> bool {
        let Some(plan) = self.answer(&["plan"]) else {
            self.same("an estimate that only cost has", &[&json!(cost["next"].is_null()), &json!(true)]);
            return false;
        };
        let (counts, estimate) = (&plan["counts"], &plan["cost"]);
        let why = self.answer(&["why-miss", "--client", plan["client"].as_str().unwrap()]).unwrap();
        self.same("counts in plan, cost and why-miss", &[counts, &cost["next_counts"], &why["counts"]]);
        for figure in ["estimate", "paid_again", "new"] {
            self.same(
                &format!("{figure} in plan, cost and why-miss"),
                &[&estimate[figure], &cost["next"][figure], &why["cost"][figure]],
            );
        }
        let listed = count(&plan["calls"], |call| call["cached"] == true);
        self.same("cached within plan", &[&counts["cached"], &estimate["cached_calls"], &listed]);
        let number = |value: &Value| value.as_u64().unwrap();
        let repeated = number(&counts["paid_again"]) + number(&plan["followers"]["unreached"]);
        self.same("paid again within plan", &[&json!(repeated), &estimate["paid_again"]["calls"]]);

        let salvage = self.answer(&["salvage", "--dry-run"]);
        if let Some(salvage) = salvage.as_ref().filter(|_| plan["refused"] == false) {
            let live = json!(list(&estimate["live_calls"]).len());
            self.same("live calls in plan and salvage", &[&live, &salvage["live_calls_without"]]);
        }

        let again = &estimate["paid_again"]["estimate"];
        let (Some(heard), true) = (self.hook(), plan["unverified"].is_null()) else { return false };
        if !plan["args_fault"].is_null() {
            self.says("the hook", &heard, "this call gives the script");
        } else if heard.contains("This launch resumes") {
            let salvage = salvage.unwrap();
            self.says("the hook", &heard, &format!("paid again for {} result", salvage["recovered_calls"]));
            self.says("the hook", &heard, &dollars(&salvage["saved"]));
        } else if plan["refused"] == true {
            self.says("the hook", &heard, "will refuse");
        } else if again["total_tokens"] != 0 {
            self.says("the hook", &heard, &format!("pay again for {repeated} finished call"));
            self.says("the hook", &heard, &dollars(again));
        } else if heard.contains("pay again") {
            self.found.push(format!("only the hook objects: {heard}"));
        }
        heard.contains(" again for ")
    }

    /// What the hook says of an unchanged resume, if nothing may be paid again.
    fn hook(&self) -> Option<String> {
        let call = self.answer(&["args", "--call"])?["call"].clone();
        // The other commands plan a resume in the session that has the journal, with the args as they were sent.
        let session = self.answer(&["show"])?["session_id"].as_str()?.to_owned();
        let (project, conversation) =
            (self.scene.project(), self.scene.conversation().with_file_name(session + ".jsonl"));
        let script = project.join(call["scriptPath"].as_str()?.strip_prefix("/project/")?);
        let mut input = call;
        input["scriptPath"] = json!(script);
        input.as_object_mut()?.remove("args");
        if let Some(args) = self.answer(&["args"])?.get("args") {
            input["args"] = args.clone();
        }
        // The hook waits for a conversation that was written a moment ago.
        let file = std::fs::File::options().append(true).open(&conversation).ok()?;
        file.set_modified(SystemTime::now() - Duration::from_secs(5)).unwrap();
        let event =
            json!({ "tool_name": "Workflow", "tool_input": input, "cwd": project, "transcript_path": conversation });
        let mut command = self.scene.command(&["hook", "--max-usd", "0", "--max-tokens", "0", "--time-limit", "60"]);
        let mut hook = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        hook.stdin.take().unwrap().write_all(event.to_string().as_bytes()).unwrap();
        String::from_utf8(hook.wait_with_output().unwrap().stdout).ok()
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn count(items: &Value, counts: fn(&Value) -> bool) -> Value {
    json!(list(items).iter().filter(|item| counts(item)).count())
}

fn dollars(usage: &Value) -> String {
    match usage["usd"].as_f64() {
        Some(usd) => format!("{})", usd.to_string().parse::<wf_cost::Usd>().unwrap()),
        None => "unpriced".into(),
    }
}

/// The disagreements, and whether the hook gave figures.
fn audit(step: &Step) -> (Vec<String>, bool) {
    let scene = Scene::after(&step.case, &step.release.to_string(), step.observed.step);
    let mut audit = Audit { scene, found: Vec::new() };
    let Some(cost) = audit.answer(&["cost"]) else {
        // A launch that the client refused leaves no run.
        assert!(audit.answer(&["show"]).is_none(), "{}", step.folder.display());
        return (Vec::new(), false);
    };
    audit.past_launches(&cost);
    let hook_spoke = audit.next_launch(&cost);
    let name = format!("{}/{}/{}", step.case, step.release, step.observed.step);
    (audit.found.iter().map(|found| format!("{name}: {found}")).collect(), hook_spoke)
}

#[test]
fn every_command_gives_the_same_counts_and_dollars_on_every_recording() {
    let audits: Vec<_> = corpus().steps().unwrap().par_iter().map(audit).collect();
    let found: Vec<_> = audits.iter().flat_map(|(found, _)| found).map(String::as_str).collect();
    assert!(found.is_empty(), "{}", found.join("\n"));
    assert!(audits.iter().filter(|(_, hook_spoke)| *hook_spoke).count() > 50);
}
