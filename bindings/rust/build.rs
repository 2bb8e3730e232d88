//! Finds or builds libstackbeat-embedded.a, and links it.
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{exit, Command};

const ARCHIVE: &str = "libstackbeat-embedded.a";
/// The library takes every variable that begins with STACKBEAT_ for an option.
const DIRECTORY_VARIABLE: &str = "LIBSTACKBEAT_DIR";
const BUILD_PACKAGES: &str = "build-essential cmake zlib1g-dev libprotobuf-c-dev \
    protobuf-c-compiler libiberty-dev libdw-dev libcurl4-openssl-dev node-llhttp";
/// Each with its Debian package.
const LIBRARIES: [(&str, &str); 3] = [
    ("z", "zlib1g-dev"),
    ("protobuf-c", "libprotobuf-c-dev"),
    ("iberty", "libiberty-dev"),
];

fn main() {
    if setting("DOCS_RS").is_some() {
        return;
    }
    if let Err(message) = link() {
        eprintln!("stackbeat: {message}");
        exit(1);
    }
}

fn link() -> Result<(), String> {
    if from_cargo("CARGO_CFG_TARGET_OS") != "linux" {
        return Err("this crate is only for Linux. List it under \
            [target.'cfg(target_os = \"linux\")'.dependencies]"
            .into());
    }
    if from_cargo("CARGO_CFG_TARGET_FEATURE").contains("crt-static") {
        return Err("this crate needs a dynamically linked program. \
            Build with -C target-feature=-crt-static"
            .into());
    }
    let is_native = from_cargo("TARGET") == from_cargo("HOST");
    let directory = match setting(DIRECTORY_VARIABLE) {
        Some(directory) => prebuilt(directory.into(), is_native)?,
        None if !is_native => {
            return Err(format!(
                "to cross-compile, build {ARCHIVE} for the target with CMake, \
                and set {DIRECTORY_VARIABLE} to its directory"
            ))
        }
        None => match installed() {
            Some(directory) => prebuilt(directory, is_native)?,
            None => build()?,
        },
    };
    println!("cargo:rustc-link-search=native={}", directory.display());
    // Nothing refers to the constructor that starts the profiler, nor to most of the hooks.
    println!("cargo:rustc-link-lib=static:+whole-archive,-bundle=stackbeat-embedded");
    for (library, _) in LIBRARIES {
        println!("cargo:rustc-link-lib={library}");
    }
    println!("cargo:rustc-link-lib=m");
    Ok(())
}

fn from_cargo(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn setting(name: &str) -> Option<OsString> {
    println!("cargo:rerun-if-env-changed={name}");
    env::var_os(name).filter(|value| !value.is_empty())
}

/// Gives the command's output, or else its complaint.
fn run(command: &mut Command) -> Result<String, String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command
        .output()
        .map_err(|error| format!("cannot run {program}: {error}"))?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(format!("{program} failed:\n{}", text(&output.stderr)))
    }
}

/// Only this very version will do, so that a machine's installation never changes what is built.
fn installed() -> Option<PathBuf> {
    setting("PKG_CONFIG_PATH");
    let program = setting("PKG_CONFIG").unwrap_or_else(|| "pkg-config".into());
    let package = format!("stackbeat = {}", from_cargo("CARGO_PKG_VERSION"));
    let directory = run(Command::new(program).args(["--variable=libdir", &package])).ok()?;
    Some(PathBuf::from(directory)).filter(|directory| directory.join(ARCHIVE).is_file())
}

fn prebuilt(directory: PathBuf, is_native: bool) -> Result<PathBuf, String> {
    let archive = directory.join(ARCHIVE);
    if !directory.is_absolute() || !archive.is_file() {
        return Err(format!(
            "{DIRECTORY_VARIABLE} must be the absolute path of a directory with {ARCHIVE}, \
            and {} is not",
            directory.display()
        ));
    }
    println!("cargo:rerun-if-changed={}", archive.display());
    if is_native {
        check_libraries(&directory)?;
    }
    Ok(directory)
}

/// The linker's own complaint would come much later, and name no package.
fn check_libraries(directory: &Path) -> Result<(), String> {
    let linker = env::var_os("RUSTC_LINKER").unwrap_or_else(|| "cc".into());
    let lacks = |file: String| {
        !directory.join(&file).exists()
            && run(Command::new(&linker).arg(format!("-print-file-name={file}"))) == Ok(file)
    };
    let missing: Vec<_> = LIBRARIES
        .iter()
        .filter(|(name, _)| lacks(format!("lib{name}.so")) && lacks(format!("lib{name}.a")))
        .map(|(_, package)| *package)
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    Err(format!(
        "{ARCHIVE} needs more libraries. On Debian or Ubuntu:\n    apt-get install {}",
        missing.join(" ")
    ))
}

fn build() -> Result<PathBuf, String> {
    println!("cargo:rerun-if-changed=CMakeLists.txt");
    println!("cargo:rerun-if-changed=native");
    let directory = Path::new(&from_cargo("OUT_DIR")).join("build");
    // With no build type the library is optimised, as it should be in a debug build too.
    run(Command::new("cmake")
        .args(["-DCMAKE_BUILD_TYPE=", "-DCMAKE_RULE_MESSAGES=OFF"])
        .args(["-S", ".", "-B"])
        .arg(&directory))
    .map_err(|complaint| {
        format!(
            "{complaint}\n\nTo build the C library on Debian or Ubuntu:\n    \
            apt-get install {BUILD_PACKAGES}\n\
            Or set {DIRECTORY_VARIABLE} to a directory with {ARCHIVE}."
        )
    })?;
    run(Command::new("cmake")
        .arg("--build")
        .arg(&directory)
        .args(["--target", "stackbeat_embedded", "--parallel"])
        .arg(from_cargo("NUM_JOBS")))?;
    Ok(directory.join("native"))
}
