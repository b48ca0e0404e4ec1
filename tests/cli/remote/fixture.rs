//! A checkout with a remote, in which each job has a store of its own.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::support::{CommandOutput, Sandbox, format_report, has_tool};

pub const S3_SECRET: &str = "dummy/secret+key";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RemoteKind {
    Git,
    S3,
    Directory,
}

/// The variables that point an S3 client at `port` on loopback, with dummy keys.
pub fn format_s3_variables(port: u16) -> String {
    format!(
        "AWS_ENDPOINT_URL_S3=http://127.0.0.1:{port} AWS_ENDPOINT_URL=http://127.0.0.1:{port} \
         AWS_ACCESS_KEY_ID=dummy-key-id AWS_SECRET_ACCESS_KEY={S3_SECRET} AWS_REGION=us-east-1 \
         AWS_EC2_METADATA_DISABLED=true NO_PROXY=127.0.0.1 no_proxy=127.0.0.1"
    )
}

struct MinioServer(Child);

impl MinioServer {
    /// Starts a server with the bucket `bucket`, and returns it with its port.
    fn start(storage: &Sandbox) -> (Self, u16) {
        fs::create_dir_all(storage.path("data/bucket")).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = storage.build_command(&format!(
            "MINIO_ROOT_USER=dummy-key-id MINIO_ROOT_PASSWORD={S3_SECRET} MINIO_UPDATE=off \
             MINIO_BROWSER=off minio server --certs-dir certs --address 127.0.0.1:{port} data"
        ));
        let server = Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
        (server, port)
    }
}

impl Drop for MinioServer {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[track_caller]
fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_mins(3);
    while !condition() {
        assert!(Instant::now() < deadline, "the S3 server did not start");
        std::thread::sleep(Duration::from_millis(100));
    }
}

pub struct SharedProject {
    pub checkout: Sandbox,
    _server: Option<MinioServer>,
    /// Holds the remote: `origin.git`, `shared`, or MinIO's `data`.
    pub storage: Sandbox,
    variables: String,
}

impl SharedProject {
    /// `None` if the remote needs a tool that is missing.
    pub fn new(kind: RemoteKind) -> Option<Self> {
        let (checkout, storage) = (Sandbox::with_repository(), Sandbox::new());
        let (mut server, mut variables) = (None, String::new());
        let location = match kind {
            RemoteKind::Git => "git".to_owned(),
            RemoteKind::Directory => storage.path("shared").display().to_string(),
            RemoteKind::S3 => {
                let (minio, port) = has_tool("minio").then(|| MinioServer::start(&storage))?;
                (server, variables) = (Some(minio), format_s3_variables(port));
                "s3://bucket/ci".to_owned()
            }
        };
        checkout.write(".gitignore", "/jobs\n/*.xml\n");
        // The tests must pass on a loaded machine.
        checkout.write("tcst.toml", format!("remote = '{location}'\nremote-timeout = '10m'\n"));
        checkout.write("report.xml", format_report(&[("a::x", false, 1.0), ("a::y", false, 2.0)]));
        checkout.commit();
        storage.run_git("init -q --bare -b main origin.git");
        checkout.run_git(&format!(
            "remote add origin 'file://{}'",
            storage.path("origin.git").display()
        ));
        checkout.run_git("push -q origin main");
        let project = Self { checkout, _server: server, storage, variables };
        if kind == RemoteKind::S3 {
            wait_until(|| project.run_on_laptop("probe", "tcst sync").exit_code == 0);
        }
        Some(project)
    }

    /// `line` with the variables that select the remote and the store `store_name`.
    pub fn format_command(&self, store_name: &str, line: &str) -> String {
        format!("{} TCST_DIR=jobs/{store_name} {line}", self.variables)
    }

    pub fn run_on_laptop(&self, store_name: &str, line: &str) -> CommandOutput {
        self.checkout.run(&self.format_command(store_name, line))
    }

    pub fn run_in_ci(&self, store_name: &str, line: &str) -> CommandOutput {
        self.run_on_laptop(store_name, &format!("CI=true {line}"))
    }

    /// Records `report.xml` as the build `build_id` in a new CI job.
    #[track_caller]
    pub fn record_build(&self, build_id: &str) -> CommandOutput {
        let line = format!("tcst record report.xml --changed /dev/null --build {build_id}");
        self.run_in_ci(build_id, &line).assert_success()
    }

    /// The given columns of a table of the history that a new job fetches.
    #[track_caller]
    pub fn fetch_table(&self, name: &str, columns: &[&str]) -> Vec<String> {
        let _ = fs::remove_dir_all(self.checkout.path(".tcst"));
        let ran = self.checkout.run(&format!("{} tcst sync --publish=false", self.variables));
        assert!(ran.stderr.contains("fetched"), "{ran:?}");
        if ran.stderr.contains("fetched 0 ") {
            Vec::new()
        } else {
            self.checkout.read_table(name, columns)
        }
    }

    #[track_caller]
    pub fn fetch_build_ids(&self) -> Vec<String> {
        self.fetch_table("builds", &["build"])
    }

    /// The number of builds in the store `store_name`.
    #[track_caller]
    pub fn count_local_builds(&self, store_name: &str) -> usize {
        self.run_on_laptop(store_name, "tcst export jobs/tables --format csv").assert_success();
        let tables = self.checkout.path("jobs/tables");
        let line_count = self.checkout.read("jobs/tables/builds.csv").lines().count();
        fs::remove_dir_all(tables).unwrap();
        line_count - 1
    }

    /// Makes the bare repository decline every push.
    pub fn refuse_pushes(&self) {
        self.storage.write("origin.git/hooks/pre-receive", "#!/bin/sh\nexit 1\n");
        self.storage.run("chmod +x origin.git/hooks/pre-receive").assert_success();
    }

    pub fn append_settings(&self, text: &str) {
        self.checkout.write("tcst.toml", format!("{}{text}\n", self.checkout.read("tcst.toml")));
    }
}
