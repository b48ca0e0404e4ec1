use std::fs;

use tcst_core::ChangedFile;

use super::*;

const UNREACHABLE: i64 = -1;
const UNKNOWN: i64 = -2;

fn build_graph(files: &[(&str, &str)], diff: FileDiff, test_ids: &[&str]) -> ImportGraph {
    let project = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = project.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let checkout = Checkout { root: project.path(), working_directory: "", cache_path: None };
    ImportGraph::build(checkout, &[diff], test_ids)
}

fn list_import_counts(graph: &ImportGraph) -> Vec<i64> {
    let to_count = |distance| match distance {
        ImportDistance::Reaches { import_count, .. } => import_count.into(),
        ImportDistance::Unreachable => UNREACHABLE,
        ImportDistance::Unknown => UNKNOWN,
    };
    graph.compute_distances([0]).into_iter().map(to_count).collect()
}

/// The number of imports from each test to `changed_path`.
fn count_imports(files: &[(&str, &str)], changed_path: &str, test_ids: &[&str]) -> Vec<i64> {
    list_import_counts(&build_graph(
        files,
        FileDiff::new(&ChangedFile::new(changed_path), None),
        test_ids,
    ))
}

#[test]
fn graph_follows_python_packages_cycles_conftests_and_deleted_packages() {
    let files = [
        ("src/shop/__init__.py", ""),
        ("src/shop/cart.py", "from . import tax\nimport os"),
        ("src/shop/tax.py", "from .cart import Cart"),
        ("tests/test_cart.py", "from shop.cart import Cart"),
        ("tests/test_tax.py", "from shop import tax"),
        ("tests/test_os.py", "import os, gone.deep.module"),
        ("tests/db/conftest.py", "import shop.tax"),
        ("tests/db/test_db.py", ""),
    ];
    let ids = [
        "tests.test_cart.K::t",
        "tests.test_tax::t",
        "tests.test_os::t",
        "tests/db/test_db.py::t",
        "Gone::t",
    ];
    assert_eq!(count_imports(&files, "src/shop/tax.py", &ids), [2, 1, UNREACHABLE, 2, UNKNOWN]);
    assert_eq!(
        count_imports(&files, "src/shop/__init__.py", &ids),
        [1, 1, UNREACHABLE, 2, UNKNOWN]
    );
    assert_eq!(count_imports(&files, "gone/deep/module.py", &ids[1..3]), [UNREACHABLE, 1]);
}

#[test]
fn graph_follows_tsconfig_paths_index_files_and_deleted_modules() {
    let files = [
        ("tsconfig.json", r#"{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}"#),
        ("src/index.ts", "export * from './cart.js';"),
        (
            "src/cart.ts",
            "import './deleted'; import './rate'; import '@/aliased'; import './compiled.js';",
        ),
        ("test/a.test.ts", "import {Cart} from '@/cart';"),
        ("test/b.test.js", "require('../src')"),
        ("test/c.test.tsx", "import fs from 'node:fs'; <a/>"),
    ];
    let ids = ["test/a.test.ts::adds", "test/b.test.js", "test/c.test.tsx::x"];
    assert_eq!(count_imports(&files, "src/cart.ts", &ids), [1, 2, UNREACHABLE]);
    for deleted in ["src/deleted.ts", "src/rate/index.js", "src/aliased.ts", "src/compiled.ts"] {
        assert_eq!(count_imports(&files, deleted, &ids), [2, 3, UNREACHABLE], "{deleted}");
    }
}

#[test]
fn graph_follows_jest_and_vite_aliases() {
    for config in [
        ("package.json", r#"{"jest": {"moduleNameMapper": {"^@app/(.*)$": "<rootDir>/src/$1"}}}"#),
        (
            "jest.config.js",
            r"module.exports = { moduleNameMapper: { '\\.css$': 'x', '^@app\\/(\\w+)': ['<rootDir>/no/$1', '<rootDir>/src/$1.js'] } };",
        ),
        (
            "jest.config.ts",
            "const c: Config = { rootDir: 'src', moduleNameMapper: { '@app/(.*)': '<rootDir>/$1' } };",
        ),
        (
            "vitest.config.js",
            "export default { resolve: { alias: { '@app': import.meta.dirname + '/src' } } };",
        ),
        (
            "vite.config.ts",
            "const alias = { '@app': fileURLToPath(new URL('./src', import.meta.url)) };",
        ),
        (
            "vite.config.mjs",
            "export default { resolve: { alias: [{ find: '@app', replacement: resolve(__dirname, 'src') }] } };",
        ),
        (
            "vitest.config.mts",
            r"export default { test: { alias: [{ find: /^@app\/(.*)/, replacement: `${root}/src/$1` }] } };",
        ),
    ] {
        let files = [
            config,
            ("src/rate.js", ""),
            ("src/other.js", ""),
            ("test/a.js", "import '@app/rate';"),
            ("test/b.js", "import '@app/other';"),
        ];
        assert_eq!(
            count_imports(&files, "src/rate.js", &["test/a.js", "test/b.js"]),
            [1, UNREACHABLE],
            "{config:?}"
        );
    }
}

#[test]
fn graph_links_every_test_to_the_setup_files() {
    let files = [
        ("jest.config.json", r#"{"setupFilesAfterEnv": ["<rootDir>/setup.js"]}"#),
        ("setup.js", "require('./matchers')"),
        ("matchers.js", ""),
        ("a.test.js", ""),
    ];
    assert_eq!(count_imports(&files, "matchers.js", &["a.test.js::x"]), [2]);
}

#[test]
fn graph_follows_go_packages_but_not_their_test_files() {
    let files = [
        ("go.mod", "module example.com/m\n"),
        ("rate/rate.go", "package rate"),
        ("rate/rate_test.go", "package rate"),
        ("cart/cart.go", "package cart\nimport \"example.com/m/rate\""),
        ("main_test.go", "package m\nimport (\n\"example.com/m/cart\"\n)"),
        ("other/other_test.go", "package other\nimport \"example.com/more/rate\""),
    ];
    let ids = ["/rate::TestA", "/cart::TestA", "::TestA", "/other::TestA"]
        .map(|id| format!("example.com/m{id}"));
    let ids = ids.each_ref().map(String::as_str);
    for changed in ["rate/rate.go", "rate/deleted.go"] {
        assert_eq!(count_imports(&files, changed, &ids), [1, 2, 3, UNREACHABLE]);
    }
    assert_eq!(count_imports(&files, "rate/rate_test.go", &ids[..2]), [1, UNREACHABLE]);
}

#[test]
fn graph_follows_cargo_dependencies_but_dev_dependencies_only_directly() {
    let files = [
        (
            "Cargo.toml",
            "[workspace]\ndependencies.renamed = { package = 'rate', path = 'crates/rate' }",
        ),
        ("crates/rate/Cargo.toml", "package.name = 'rate'"),
        ("crates/rate/src/lib.rs", ""),
        (
            "crates/cart/Cargo.toml",
            "package.name = 'cart'\n[target.'cfg(unix)'.dependencies]\nrenamed.workspace = true",
        ),
        ("crates/till/Cargo.toml", "package.name = 'till'\ndev-dependencies.cart.path = '../cart'"),
        ("crates/shop/Cargo.toml", "package.name = 'shop'\ndependencies.till.path = '../till'"),
    ];
    let ids = ["rate::tests::a", "cart::integration::a", "till::a", "shop::a"];
    assert_eq!(count_imports(&files, "crates/rate/src/lib.rs", &ids), [1, 2, 3, UNREACHABLE]);
    assert_eq!(count_imports(&files, "crates/rate/tests/a.rs", &ids[..2]), [1, UNREACHABLE]);
}

#[test]
fn graph_links_a_dependency_upgrade_to_the_importers_of_the_package() {
    let files =
        [("test_a.py", "from Date_Util.parser import parse"), ("test_b.py", "import other")];
    let texts = ("other==1\ndate-util==1\n", "other==1\ndate-util==2\n");
    let diff = FileDiff::new(&ChangedFile::new("requirements.txt"), Some(texts));
    assert_eq!(
        list_import_counts(&build_graph(&files, diff, &["test_a::t", "test_b::t"])),
        [1, UNREACHABLE]
    );
}

#[test]
fn graph_links_a_data_file_to_the_code_that_names_it() {
    let files = [
        ("test_a.py", "open(ROOT / 'docs/usage.md')"),
        ("test_b.py", "# see usage.md"),
        ("test_c.py", "glob('docs/*')"),
    ];
    assert_eq!(
        count_imports(&files, "docs/usage.md", &["test_a::t", "test_b::t", "test_c::t"]),
        [1, UNREACHABLE, 1]
    );
}

#[test]
fn find_incomplete_tests_flags_child_processes_and_unresolved_specifiers() {
    let files = [
        ("a.js", "require('./run')"),
        ("run.js", "require('child_process')"),
        ("b.js", "import '~/x'"),
        ("c.js", "import 'node:fs'"),
    ];
    let graph = build_graph(
        &files,
        FileDiff::new(&ChangedFile::new("x.js"), None),
        &["a.js", "b.js", "c.js"],
    );
    assert_eq!(graph.find_incomplete_tests(), [true, true, false]);
}
