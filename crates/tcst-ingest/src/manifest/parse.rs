//! Reads manifest files into one list of elements, with includes and nested projects expanded.

use std::collections::HashMap;

use roxmltree::{Document, Node, ParsingOptions};
use tcst_core::normalize_path;
use tcst_core::text::read_text;

use super::error::{ManifestError, ManifestFault};

/// Bounds on the nesting and the number of includes, so that a cycle ends.
const MAX_DEPTH: usize = 32;
const MAX_FILE_COUNT: usize = 10_000;

/// A top-level manifest file.
#[derive(Clone, Copy)]
pub struct ManifestSource<'a> {
    /// Its name, as `load_file` takes it.
    pub file: &'a str,
    /// Returns the bytes of that file, and of those that it includes.
    pub load_file: &'a dyn Fn(&str) -> std::io::Result<Vec<u8>>,
}

/// An XML element that is independent of its document, so that includes can be spliced in.
pub(super) struct Element {
    file: String,
    pub(super) tag: String,
    attributes: HashMap<String, String>,
}

impl Element {
    fn from_node(file: &str, node: Node) -> Self {
        let attributes = node
            .attributes()
            .map(|attribute| (attribute.name().to_owned(), attribute.value().trim().to_owned()))
            .filter(|(_, value)| !value.is_empty())
            .collect();
        Self { file: file.to_owned(), tag: node.tag_name().name().to_owned(), attributes }
    }

    pub(super) fn get(&self, attribute: &str) -> Option<&str> {
        self.attributes.get(attribute).map(String::as_str)
    }

    pub(super) fn get_name(&self) -> Result<&str, ManifestError> {
        self.get("name")
            .ok_or_else(|| self.create_error(ManifestFault::MissingName(self.tag.clone())))
    }

    pub(super) fn create_error(&self, fault: ManifestFault) -> ManifestError {
        ManifestError::Invalid { file: self.file.clone(), fault }
    }
}

/// What an element inherits from the includes and projects around it.
#[derive(Clone, Copy)]
struct Scope<'a> {
    source: ManifestSource<'a>,
    include_revision: Option<&'a str>,
    parent_project: Option<&'a Element>,
    depth: usize,
}

#[derive(Default)]
struct Expander {
    elements: Vec<Element>,
    file_count: usize,
}

impl Expander {
    fn add_file(&mut self, scope: Scope) -> Result<(), ManifestError> {
        let ManifestSource { file, load_file } = scope.source;
        let create_error = |fault| ManifestError::Invalid { file: file.to_owned(), fault };
        self.file_count += 1;
        if scope.depth > MAX_DEPTH || self.file_count > MAX_FILE_COUNT {
            return Err(create_error(ManifestFault::IncludeCycle));
        }
        let text = load_file(file)
            .and_then(|bytes| read_text(bytes.as_slice()))
            .map_err(|error| create_error(error.into()))?;
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document = Document::parse_with_options(text.trim_start(), options)
            .map_err(|error| create_error(error.into()))?;
        let root = document.root_element();
        if !root.has_tag_name("manifest") {
            return Err(create_error(ManifestFault::UnexpectedRoot(root.tag_name().name().into())));
        }
        root.children().filter(Node::is_element).try_for_each(|node| self.add_node(node, scope))
    }

    fn add_node(&mut self, node: Node, scope: Scope) -> Result<(), ManifestError> {
        let element = Element::from_node(scope.source.file, node);
        match element.tag.as_str() {
            "include" => self.add_file(Scope {
                source: ManifestSource {
                    file: &normalize_path(element.get_name()?),
                    ..scope.source
                },
                include_revision: element.get("revision").or(scope.include_revision),
                depth: scope.depth + 1,
                ..scope
            }),
            "submanifest" => Err(element.create_error(ManifestFault::Submanifest)),
            "project" => self.add_project(element, node, scope),
            _ => {
                self.elements.push(element);
                Ok(())
            }
        }
    }

    fn add_project(
        &mut self,
        mut element: Element,
        node: Node,
        scope: Scope,
    ) -> Result<(), ManifestError> {
        if scope.depth > MAX_DEPTH {
            return Err(element.create_error(ManifestFault::ProjectsTooDeep));
        }
        let name = element.get_name()?.to_owned();
        let path = element.get("path").unwrap_or(&name).to_owned();
        for (attribute, value) in [("name", name), ("path", path)] {
            let prefix = scope.parent_project.and_then(|parent| parent.get(attribute));
            let value = prefix.map(|prefix| format!("{prefix}/{value}")).unwrap_or(value);
            element.attributes.insert(attribute.to_owned(), value);
        }
        if let Some(revision) = scope.include_revision {
            element.attributes.entry("revision".to_owned()).or_insert(revision.to_owned());
        }
        let inner_scope = Scope {
            include_revision: None,
            parent_project: Some(&element),
            depth: scope.depth + 1,
            ..scope
        };
        let mut nested_projects = node.children().filter(|child| child.has_tag_name("project"));
        nested_projects.try_for_each(|child| self.add_node(child, inner_scope))?;
        self.elements.push(element);
        Ok(())
    }
}

/// The elements of `sources` in order, with each include replaced by its file's elements.
pub(super) fn expand_elements(sources: &[ManifestSource]) -> Result<Vec<Element>, ManifestError> {
    let mut expander = Expander::default();
    for &source in sources {
        expander.add_file(Scope {
            source,
            include_revision: None,
            parent_project: None,
            depth: 0,
        })?;
    }
    Ok(expander.elements)
}
