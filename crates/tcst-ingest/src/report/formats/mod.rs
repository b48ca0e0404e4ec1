//! One reader per report format.

mod allure;
mod ctrf;
mod jenkins;
mod junit;
mod nunit;
mod robot;
mod testng;
mod trx;
mod xunit;

use super::format::ReportFormat;

/// Every format. Where one run was reported in two formats, the earlier one here counts.
pub(super) const FORMATS: [&dyn ReportFormat; 10] = [
    &jenkins::JenkinsBuild,
    &jenkins::JenkinsResults,
    &junit::JUnit,
    &trx::Trx,
    &nunit::NUnit,
    &xunit::XUnit,
    &testng::TestNg,
    &robot::Robot,
    &ctrf::Ctrf,
    &allure::Allure,
];
