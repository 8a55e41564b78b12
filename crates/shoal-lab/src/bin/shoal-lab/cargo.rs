//! Building the user's program, with the engine's probe in it.

use std::{
    env,
    path::{self, Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{Artifact, Message, Metadata, MetadataCommand, TargetKind};

use crate::{
    options::Build,
    wrapper::{self, ENGINE_CRATE, ENGINE_FEATURE},
};

pub struct Built {
    pub name: String,
    pub executable: PathBuf,
    pub package_root: PathBuf,
    pub workspace_root: PathBuf,
    /// Where the results of this program belong.
    pub results: PathBuf,
    /// The name and the source folder of each crate that is not the user's own.
    pub libraries: Vec<(String, PathBuf)>,
}

pub fn build(options: &Build) -> Result<Built> {
    let project = metadata(options.manifest_path.as_deref())?;
    ensure!(
        project.workspace_root.join("Cargo.lock").exists(),
        "{} has no Cargo.lock, and shoal-lab writes only under `target`; run `cargo generate-lockfile` once",
        project.workspace_root
    );
    let target = options.target_dir.as_deref().unwrap_or(project.target_directory.as_std_path());
    let home = path::absolute(target)?.join("shoal-lab");
    let artifacts = compile(options, &home.join("build"))?;
    let program = choose_program(&artifacts, &project)?;
    check_engine(&artifacts, &program.target.name)?;
    let is_library = |it: &&Artifact| is_engine(it) || !it.package_id.repr.starts_with("path+");
    let source_folder =
        |it: &Artifact| Some((it.target.name.clone(), it.target.src_path.parent()?.into()));
    Ok(Built {
        name: program.target.name.clone(),
        executable: program.executable.as_ref().context("Cargo made no program")?.canonicalize()?,
        package_root: program.manifest_path.with_file_name("").into(),
        workspace_root: project.workspace_root.into(),
        results: home.join(&program.target.name),
        libraries: (artifacts.iter().filter(is_library))
            .filter(|it| !it.target.is_kind(TargetKind::CustomBuild))
            .filter_map(source_folder)
            .collect(),
    })
}

fn metadata(manifest: Option<&Path>) -> Result<Metadata> {
    let mut command = MetadataCommand::new();
    if let Some(manifest) = manifest {
        command.manifest_path(manifest);
    }
    // With dependencies it would write the lock file.
    match command.no_deps().exec() {
        Err(cargo_metadata::Error::CargoMetadata { stderr }) => bail!(
            "Cargo cannot read the project; run this in its folder, or pass --manifest-path\n{}",
            stderr.trim_end()
        ),
        outcome => outcome.context("cannot start Cargo"),
    }
}

fn compile(options: &Build, folder: &Path) -> Result<Vec<Artifact>> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(["build", "--locked", "--message-format=json-render-diagnostics"]);
    // Cargo does not know what the wrapper adds, so no other build may share these folders.
    cargo.arg("--target-dir").arg(folder).env("CARGO_BUILD_BUILD_DIR", folder);
    wrapper::install(&mut cargo)?;
    cargo.args(["--profile", &options.profile]);
    for setting in ["debug='line-tables-only'", "split-debuginfo='off'", "strip=false"] {
        cargo.arg(format!("--config=profile.{}.{setting}", options.profile));
    }
    let named =
        [("bin", &options.bin), ("example", &options.example), ("package", &options.package)];
    cargo
        .args(named.iter().filter_map(|(flag, name)| Some(format!("--{flag}={}", name.as_ref()?))));
    cargo.args(options.features.iter().map(|features| format!("--features={features}")));
    cargo.args(options.all_features.then_some("--all-features"));
    cargo.args(options.no_default_features.then_some("--no-default-features"));
    if let Some(manifest) = &options.manifest_path {
        cargo.arg("--manifest-path").arg(manifest);
    }
    let output = cargo.stderr(Stdio::inherit()).output().context("cannot start Cargo")?;
    ensure!(
        output.status.success(),
        "the build failed, and Cargo's messages above say why. If they are about Cargo.lock, which \
         shoal-lab never changes, run `cargo check` once"
    );
    let artifact = |message| match message {
        Ok(Message::CompilerArtifact(artifact)) => Some(artifact),
        _ => None,
    };
    Ok(Message::parse_stream(&output.stdout[..]).filter_map(artifact).collect())
}

fn choose_program<'a>(artifacts: &'a [Artifact], project: &Metadata) -> Result<&'a Artifact> {
    let programs = Vec::from_iter(artifacts.iter().filter(|it| it.executable.is_some()));
    let is_default = |program: &&&Artifact| {
        project.packages.iter().any(|package| {
            package.id == program.package_id
                && package.default_run.as_ref() == Some(&program.target.name)
        })
    };
    match (&programs[..], &Vec::from_iter(programs.iter().filter(is_default))[..]) {
        ([], _) => bail!("the build made no program; name one with --bin or --example"),
        ([only], _) | (_, &[only]) => Ok(only),
        _ => {
            let mut names = Vec::from_iter(programs.iter().map(|it| it.target.name.as_str()));
            names.sort_unstable();
            bail!("there are several programs ({}); choose with --bin and -p", names.join(", "))
        }
    }
}

fn is_engine(artifact: &Artifact) -> bool {
    artifact.target.name == ENGINE_CRATE
}

fn check_engine(artifacts: &[Artifact], program: &str) -> Result<()> {
    let Some(engine) = artifacts.iter().find(|it| is_engine(it)) else {
        bail!("`{program}` does not depend on shoal-ecs, so it has no systems to measure");
    };
    let packages = metadata(Some(engine.manifest_path.as_std_path()))?.packages;
    let package = packages.iter().find(|package| package.manifest_path == engine.manifest_path);
    ensure!(
        package.is_none_or(|package| package.features.contains_key(ENGINE_FEATURE)),
        "the shoal-ecs of {} is too old to be measured; use the one that this shoal-lab came with",
        engine.manifest_path
    );
    Ok(())
}
