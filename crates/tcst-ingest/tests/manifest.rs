//! Reading `repo` manifests.

use proptest::prelude::*;
use tcst_ingest::manifest::{Manifest, ManifestError, ManifestSource};

const MAIN_MANIFEST: &str = "\u{feff}<?xml version='1.0'?>\r\n<manifest>
  <project name='early'/>
  <remote name='a' alias='upstream' revision='of-remote'/><remote name='b'/><default remote='b' revision='of-default'/>
  <include name='./more.xml' revision='of-include'/>
  <project name='twice' path='one' remote='a'/><project name='twice' path='two/'/>
  <remove-project path='two'/>
</manifest>";
const INCLUDED_MANIFEST: &str = "<manifest><project name='included' remote='a'/><project name='own' revision='of-project'/></manifest>";

fn read_manifest(main_manifest: &[u8]) -> Result<Manifest, ManifestError> {
    let load_file = &|file: &str| match file {
        "default.xml" => Ok(main_manifest.to_owned()),
        "more.xml" => Ok(INCLUDED_MANIFEST.into()),
        _ => Err(std::io::Error::other("no such file")),
    };
    Manifest::read(&[ManifestSource { file: "default.xml", load_file }])
}

#[test]
fn read_takes_nearest_revision_and_remote_alias() {
    let projects: Vec<_> = read_manifest(MAIN_MANIFEST.as_bytes())
        .unwrap()
        .0
        .iter()
        .map(|(path, project)| format!("{path} {} {}", project.revision, project.remote))
        .collect();
    let expected = [
        "early of-default b",
        "included of-include upstream",
        "one of-remote upstream",
        "own of-project b",
    ];
    assert_eq!(projects, expected);
}

#[test]
fn read_names_file_and_cause_of_invalid_manifest() {
    for (body, message) in [
        ("<include name='gone.xml'/>", "the manifest gone.xml: no such file"),
        ("<include name='default.xml'/>", "include each other"),
        ("<project name='a'/>", "the project a has no revision"),
        ("<project name='../a' revision='r'/>", "leads out of the workspace"),
        (
            "<project name='a' revision='r'/><project name='b' path='a' revision='r'/>",
            "two projects have the path a",
        ),
        ("<remove-project name='a'/>", "names a, which is not a project"),
        ("<submanifest name='a'/>", "not supported"),
    ] {
        let error = read_manifest(format!("<manifest>{body}</manifest>").as_bytes()).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn read_keeps_projects_of_corrupt_manifest_inside_workspace(edits in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(&b"./\\'<>a \xff"[..])), 1..5)) {
        let mut bytes = MAIN_MANIFEST.as_bytes().to_owned();
        for (index, byte) in edits {
            *index.get_mut(&mut bytes) = byte;
        }
        for path in read_manifest(&bytes).unwrap_or_default().0.keys() {
            prop_assert!(!path.starts_with('/') && path.split('/').all(|part| part != ".."));
        }
    }
}
