//! Compiles the sandbox's own JavaScript to bytecode, so that no launch pays for parsing it.

use std::{env, error::Error, fs, path::PathBuf};

use rquickjs::{CatchResultExt, Context, Module, Runtime, WriteOptions};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src/sandbox/js");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let context = Context::full(&Runtime::new()?)?;
    for entry in fs::read_dir("src/sandbox/js")? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let source = fs::read(entry.path())?;
        let bytecode = context.with(|ctx| {
            let options = WriteOptions { strip_source: true, strip_debug: true, ..WriteOptions::default() };
            let module = Module::declare(ctx.clone(), name.as_str(), source);
            module.and_then(|module| module.write(options)).catch(&ctx).map_err(|error| error.to_string())
        })?;
        fs::write(out.join(name).with_extension("bytecode"), bytecode)?;
    }
    Ok(())
}
