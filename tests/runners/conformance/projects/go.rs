use crate::conformance::project::{Project, SPECIAL_CHARACTERS};

/// Each package has a `TestÉ`, so one `-run` pattern cannot tell the packages apart.
fn format_group(group: &str, tests: &[&str]) -> (String, String) {
    let mut text = format!(
        r#"package {group}
import ("os"; "os/exec"; "syscall"; "testing")

var hasLeak bool

func callHook(point string) bool {{
	command := exec.Command("sh", os.Getenv("HOOK"), point)
	command.Run()
	code := command.ProcessState.ExitCode()
	if code == 2 {{ syscall.Kill(os.Getpid(), syscall.SIGKILL) }}
	hasLeak = hasLeak || code == 3
	return code == 0 || code == 3
}}
func init() {{ if !callHook("{group}.load") {{ panic("load") }} }}
func TestMain(m *testing.M) {{
	if !callHook("{group}.setup") {{ os.Exit(1) }}
	m.Run()
	if !callHook("{group}.teardown") || hasLeak {{ os.Exit(1) }}
}}
func TestÉ(t *testing.T) {{}}
"#
    );
    for test in tests {
        text += &format!(
            "func Test_{test}(t *testing.T) {{ \
            t.Run(`{SPECIAL_CHARACTERS}`, func(t *testing.T) {{ if !callHook(\"{test}\") {{ t.Fail() }} }}) }}\n"
        );
    }
    (format!("{group}/{group}_test.go"), text)
}

pub const PROJECT: Project = Project {
    tool: "go",
    // Go's cache does not see what the hook reads.
    command: "go test -p 1 -vet=off -count=1 -ldflags=-w ./...",
    filter_arguments: Some("-run alpha"),
    impossible_faults: &[],
    format_group,
    configure: |sandbox, _| sandbox.write("go.mod", "module shop\ngo 1.21\n"),
    report_script: None,
    selection_script: Some((
        "go",
        r#"go test -vet=off -count=1 -run "$(cat selection.log)" ./..."#,
    )),
};
