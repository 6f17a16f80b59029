//! Prints what resuming the newest run would do: `cargo run --example plan -- CONFIG_DIR PROJECT_DIR`.

use wf_answers::{PlanQuestion, Wfx, money};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folders: Vec<String> = std::env::args().skip(1).collect();
    let [config_dir, project_dir] = &folders[..] else {
        return Err("name Claude Code's config folder and the project's".into());
    };

    let plan = Wfx::new(config_dir, project_dir).plan(&PlanQuestion::default())?;

    let counts = plan.outlook.explanation.counts;
    println!("{} cached, {} paid again: {}", counts.cached, counts.paid_again, money::about(&plan.outlook.total));
    println!("{}", serde_json::to_string_pretty(&plan)?);
    Ok(())
}
