//! Scripts that the client refuses, that throw, and that load children.

use wf_core::{ClientVersion, Rules, Script};
use wf_record::Status;

use crate::support::{Scene, corpus};

const META: &str = "export const meta = { name: 'test', description: 'A test' };\n";

fn plan(body: &str) -> String {
    let scene = Scene::after("trailing-space", "2.1.358", 1);
    scene.write("workflow.js", format!("{META}{body}"));
    scene.text(&["plan"])
}

#[test]
fn wfx_refuses_the_scripts_that_each_release_refused() {
    for case in ["refused-scripts", "refusals-by-release"] {
        for step in corpus().steps_of(case).unwrap() {
            let (script, rules) =
                (Script::read(&step.script()).unwrap(), Rules::of(step.release.to_string().parse().unwrap()));
            let is_inline = step.case().unwrap().launches[step.observed.step - 1].inline;
            let refusal = script.refusal(&rules).or(script.inline_refusal(&rules).filter(|_| is_inline));
            assert_eq!(
                refusal.is_some(),
                step.observed.status == Status::Refused,
                "{}: {refusal:?}",
                step.folder.display()
            );
        }
    }
}

#[test]
fn a_plan_leads_with_a_throw_that_is_certain() {
    let text = plan("throw new Error('no plan')");
    assert!(text.starts_with("The script will throw at ") && text.contains(": Error: no plan\n"), "{text}");
}

#[test]
fn a_child_is_found_in_the_project_then_the_users_folder_or_in_a_plugin() {
    let scene = Scene::after("trailing-space", "2.1.358", 1);
    let saved =
        |name: &str, prompt: &str| format!("{}await agent('{prompt}')", META.replace("test'", &format!("{name}'")));
    scene.write(".claude/workflows/a.js", saved("both", "earlier file"));
    scene.write(".claude/workflows/b.js", saved("both", "project"));
    scene.write("../workflows/both.js", saved("both", "shadowed"));
    scene.write("../workflows/own.js", saved("own", "user"));
    scene.write("../kit/workflows/any.js", saved("own", "plugin"));
    let installed =
        serde_json::json!({ "plugins": { "kit@market": [{ "installPath": scene.config_dir().join("kit") }] } });
    scene.write("../plugins/installed_plugins.json", installed.to_string());
    scene.write("workflow.js", format!("{META}for (const name of ['both', 'own', 'kit:own']) await workflow(name)"));
    let plan = scene.json(&["plan"]);
    let labels: Vec<_> = plan["calls"].as_array().unwrap().iter().map(|call| &call["label"]).collect();
    assert_eq!(labels, ["project", "user", "plugin"]);
}

#[test]
fn the_manual_names_every_release_that_changed_a_rule() {
    let manual = concat!(include_str!("../../docs/cache-rules.md"), include_str!("../../docs/sandbox.md"));
    for release in ClientVersion::one_per_rule_set() {
        assert!(manual.contains(&release.to_string()), "{release}");
    }
}
