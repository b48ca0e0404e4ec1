//! The variables of each CI system. `docs/changes.md` lists them.

use serde_json::Value;

use super::environment::{CiEnvironment, CiShard};
use super::variables::Variables;
use crate::git::BaseRule;

/// CI systems write zeros for the commit before a branch's first push.
fn create_push_rule(previous_commit: Option<String>) -> BaseRule {
    let is_commit = |hash: &String| hash.bytes().any(|digit| digit != b'0');
    BaseRule::Push { previous_commit: previous_commit.filter(is_commit) }
}

/// The jobs of GitLab's `parallel:matrix`, named `NAME: [VALUES]`, are numbered but are no shards.
/// gitlab-ci-local names a shard `NAME: [INDEX/COUNT]`.
fn is_matrix_job(job_name: &str, shard: &CiShard) -> bool {
    job_name.ends_with(']') && !job_name.ends_with(&format!("[{}/{}]", shard.index, shard.count))
}

/// `first_index` is the number that the system gives to the first shard.
fn read_shard(
    variables: Variables,
    [index_name, count_name]: [&str; 2],
    first_index: u64,
) -> Option<CiShard> {
    let count = usize::try_from(variables.get_number(count_name)?).ok()?;
    let offset =
        usize::try_from(variables.get_number(index_name)?.checked_sub(first_index)?).ok()?;
    (count > 1 && offset < count).then(|| CiShard { index: offset + 1, count })
}

fn strip_branch_prefix(reference: String) -> String {
    reference.trim_prefix("refs/heads/").to_owned()
}

pub(super) fn read_github(variables: Variables) -> CiEnvironment {
    let event: Value = variables
        .get("GITHUB_EVENT_PATH")
        .and_then(|path| std::fs::read(path).ok())
        .and_then(|bytes| serde_json::from_slice(&bytes).ok())
        .unwrap_or_default();
    let get_field = |pointer| event.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
    let target_commit = get_field("/pull_request/base/sha").or(get_field("/merge_group/base_sha"));
    let target_branch = variables.get("GITHUB_BASE_REF");
    let is_merge_queue = variables.has_value("GITHUB_EVENT_NAME", "merge_group");
    let has_target = target_commit.is_some() || target_branch.is_some();
    let base_rule = if has_target {
        let source_commit = get_field("/pull_request/head/sha");
        BaseRule::PullRequest { target_commit, target_branch, source_commit }
    } else if variables.has_value("GITHUB_EVENT_NAME", "schedule") {
        BaseRule::Scheduled
    } else {
        create_push_rule(get_field("/before"))
    };
    CiEnvironment {
        build_id: variables.get("GITHUB_RUN_ID"),
        job_name: variables.get("GITHUB_JOB"),
        attempt: variables.get_number("GITHUB_RUN_ATTEMPT"),
        commit: variables.get("GITHUB_SHA"),
        branch: variables.get_first(&["GITHUB_HEAD_REF", "GITHUB_REF_NAME"]),
        default_branch: get_field("/repository/default_branch"),
        is_pull_request: has_target && !is_merge_queue,
        is_fork: get_field("/pull_request/head/repo/full_name")
            != get_field("/pull_request/base/repo/full_name"),
        is_merge_queue,
        base_rule,
        ..CiEnvironment::default()
    }
}

pub(super) fn read_gitlab(variables: Variables) -> CiEnvironment {
    let target_commit = variables
        .get_first(&["CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "CI_MERGE_REQUEST_DIFF_BASE_SHA"]);
    let target_branch = variables.get_first(&[
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
        "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME",
    ]);
    let is_merge_queue = variables.has_value("CI_MERGE_REQUEST_EVENT_TYPE", "merge_train");
    let has_target = target_commit.is_some() || target_branch.is_some();
    let base_rule = if has_target {
        BaseRule::PullRequest { target_commit, target_branch, source_commit: None }
    } else if variables.has_value("CI_PIPELINE_SOURCE", "schedule") {
        BaseRule::Scheduled
    } else {
        create_push_rule(variables.get("CI_COMMIT_BEFORE_SHA"))
    };
    CiEnvironment {
        build_id: variables.get("CI_PIPELINE_ID"),
        job_name: variables.get("CI_JOB_NAME"),
        // A retried job keeps its name and gets a greater id.
        attempt: variables.get_number("CI_JOB_ID"),
        shard: read_shard(variables, ["CI_NODE_INDEX", "CI_NODE_TOTAL"], 1).filter(|shard| {
            !is_matrix_job(&variables.get("CI_JOB_NAME").unwrap_or_default(), shard)
        }),
        commit: variables.get("CI_COMMIT_SHA"),
        branch: variables.get_first(&["CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_COMMIT_REF_NAME"]),
        default_branch: variables.get("CI_DEFAULT_BRANCH"),
        is_pull_request: has_target && !is_merge_queue,
        is_fork: variables.get("CI_MERGE_REQUEST_SOURCE_PROJECT_ID")
            != variables.get("CI_MERGE_REQUEST_PROJECT_ID"),
        is_merge_queue,
        base_rule,
        ..CiEnvironment::default()
    }
}

pub(super) fn read_jenkins(variables: Variables) -> CiEnvironment {
    let target_branch = variables.get("CHANGE_TARGET");
    let branch = variables
        .get_first(&["CHANGE_BRANCH", "BRANCH_NAME", "GIT_BRANCH"])
        .map(|branch| branch.trim_prefix("refs/remotes/").trim_prefix("origin/").to_owned());
    CiEnvironment {
        build_id: variables.get("BUILD_TAG"),
        job_name: variables.get("STAGE_NAME"),
        commit: variables.get("GIT_COMMIT"),
        default_branch: branch.clone().filter(|_| variables.is_enabled("BRANCH_IS_PRIMARY")),
        branch,
        is_pull_request: target_branch.is_some(),
        is_fork: variables.has_any(&["CHANGE_FORK"]),
        base_rule: match target_branch {
            Some(branch) => BaseRule::from_target_branch(Some(branch)),
            None => create_push_rule(variables.get("GIT_PREVIOUS_SUCCESSFUL_COMMIT")),
        },
        ..CiEnvironment::default()
    }
}

pub(super) fn read_circleci(variables: Variables) -> CiEnvironment {
    // CircleCI sets the number only for a fork's pull request, and never names the target.
    let is_fork = variables.has_any(&["CIRCLE_PR_NUMBER"]);
    let is_pull_request = is_fork || variables.has_any(&["CIRCLE_PULL_REQUEST"]);
    CiEnvironment {
        // Unlike the workflow's id, the workspace's id stays the same in a re-run.
        build_id: variables.get_first(&["CIRCLE_WORKFLOW_WORKSPACE_ID", "CIRCLE_WORKFLOW_ID"]),
        job_name: variables.get("CIRCLE_JOB"),
        // A job's number is unique in the project, so a re-run gets a greater one.
        attempt: variables.get_number("CIRCLE_BUILD_NUM"),
        shard: read_shard(variables, ["CIRCLE_NODE_INDEX", "CIRCLE_NODE_TOTAL"], 0),
        commit: variables.get("CIRCLE_SHA1"),
        branch: variables.get("CIRCLE_BRANCH"),
        is_pull_request,
        is_fork,
        base_rule: if is_pull_request {
            BaseRule::from_target_branch(None)
        } else {
            create_push_rule(None)
        },
        ..CiEnvironment::default()
    }
}

/// The `owner/name` at the end of a clone URL, which is equal for SSH and HTTPS.
fn extract_repository_name(url: &str) -> String {
    let segments = url.trim_suffix("/").trim_suffix(".git").rsplit(['/', ':']);
    segments.take(2).collect::<Vec<_>>().join("/").to_lowercase()
}

pub(super) fn read_buildkite(variables: Variables) -> CiEnvironment {
    let queue_commit = variables.get("BUILDKITE_MERGE_QUEUE_BASE_COMMIT");
    let is_merge_queue = queue_commit.is_some();
    let is_pull_request = variables.is_enabled("BUILDKITE_PULL_REQUEST");
    let base_rule = if is_merge_queue || is_pull_request {
        let target_branch = variables.get_first(&[
            "BUILDKITE_MERGE_QUEUE_BASE_BRANCH",
            "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
        ]);
        BaseRule::PullRequest { target_commit: queue_commit, target_branch, source_commit: None }
    } else if variables.has_value("BUILDKITE_SOURCE", "schedule") {
        BaseRule::Scheduled
    } else {
        create_push_rule(None)
    };
    let [source_repository, target_repository] = ["BUILDKITE_PULL_REQUEST_REPO", "BUILDKITE_REPO"]
        .map(|name| variables.get(name).map(|url| extract_repository_name(&url)));
    CiEnvironment {
        build_id: variables.get("BUILDKITE_BUILD_ID"),
        job_name: variables.get_first(&["BUILDKITE_STEP_KEY", "BUILDKITE_LABEL"]),
        attempt: variables.get_number("BUILDKITE_RETRY_COUNT").map(|count| count.saturating_add(1)),
        shard: read_shard(variables, ["BUILDKITE_PARALLEL_JOB", "BUILDKITE_PARALLEL_JOB_COUNT"], 0),
        // A build that was started by hand has the word HEAD here.
        commit: variables.get("BUILDKITE_COMMIT").filter(|commit| commit != "HEAD"),
        branch: variables.get("BUILDKITE_BRANCH"),
        default_branch: variables.get("BUILDKITE_PIPELINE_DEFAULT_BRANCH"),
        is_pull_request,
        is_fork: source_repository.zip(target_repository).is_some_and(|(from, to)| from != to),
        is_merge_queue,
        base_rule,
        ..CiEnvironment::default()
    }
}

pub(super) fn read_azure(variables: Variables) -> CiEnvironment {
    let target_branch = variables.get("SYSTEM_PULLREQUEST_TARGETBRANCH").map(strip_branch_prefix);
    let is_pull_request = target_branch.is_some();
    let base_rule = if is_pull_request {
        let source_commit = variables.get("SYSTEM_PULLREQUEST_SOURCECOMMITID");
        BaseRule::PullRequest { target_commit: None, target_branch, source_commit }
    } else if variables.has_value("BUILD_REASON", "Schedule") {
        BaseRule::Scheduled
    } else {
        create_push_rule(None)
    };
    // A matrix numbers its jobs too, although each runs the whole suite.
    let is_sliced = !variables.has_value("SYSTEM_PARALLELEXECUTIONTYPE", "MultiConfiguration");
    CiEnvironment {
        build_id: variables.get("BUILD_BUILDID"),
        job_name: variables.get_first(&[
            "SYSTEM_JOBDISPLAYNAME",
            "AGENT_JOBNAME",
            "SYSTEM_JOBNAME",
        ]),
        attempt: variables.get_number("SYSTEM_JOBATTEMPT"),
        shard: read_shard(variables, ["SYSTEM_JOBPOSITIONINPHASE", "SYSTEM_TOTALJOBSINPHASE"], 1)
            .filter(|_| is_sliced),
        commit: variables.get("BUILD_SOURCEVERSION"),
        branch: variables
            .get_first(&["SYSTEM_PULLREQUEST_SOURCEBRANCH", "BUILD_SOURCEBRANCH"])
            .map(strip_branch_prefix),
        is_pull_request,
        is_fork: variables.is_enabled("SYSTEM_PULLREQUEST_ISFORK"),
        base_rule,
        ..CiEnvironment::default()
    }
}

/// Bitbucket numbers parallel steps, but they are different jobs and so are not read as shards.
pub(super) fn read_bitbucket(variables: Variables) -> CiEnvironment {
    let target_branch = variables.get("BITBUCKET_PR_DESTINATION_BRANCH");
    let is_pull_request = target_branch.is_some();
    let base_rule = if is_pull_request {
        let target_commit = variables.get("BITBUCKET_PR_DESTINATION_COMMIT");
        BaseRule::PullRequest { target_commit, target_branch, source_commit: None }
    } else {
        create_push_rule(None)
    };
    CiEnvironment {
        build_id: variables.get("BITBUCKET_BUILD_NUMBER"),
        job_name: variables.get("BITBUCKET_PARALLEL_STEP").map(|index| format!("step {index}")),
        attempt: variables.get_number("BITBUCKET_STEP_RUN_NUMBER"),
        commit: variables.get("BITBUCKET_COMMIT"),
        branch: variables.get("BITBUCKET_BRANCH"),
        is_pull_request,
        base_rule,
        ..CiEnvironment::default()
    }
}

pub(super) fn read_other(_: Variables) -> CiEnvironment {
    CiEnvironment { base_rule: create_push_rule(None), ..CiEnvironment::default() }
}

/// Overrides `ci` with the Gerrit event that triggered the job, if there is one.
pub(super) fn apply_gerrit_event(ci: &mut CiEnvironment, variables: Variables) {
    if let Some(commit) = variables.get("GERRIT_PATCHSET_REVISION") {
        ci.commit = Some(commit);
        ci.branch = variables.get("GERRIT_CHANGE_NUMBER").map(|number| format!("change/{number}"));
        ci.is_pull_request = true;
        ci.base_rule = BaseRule::Patchset;
    } else if let Some(commit) = variables.get("GERRIT_NEWREV") {
        ci.commit = Some(commit);
        ci.branch = variables.get("GERRIT_REFNAME").map(strip_branch_prefix).or(ci.branch.take());
        ci.base_rule = create_push_rule(variables.get("GERRIT_OLDREV"));
    }
}
