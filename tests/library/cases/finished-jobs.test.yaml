# The first run is on 2 March at 03:42, and the grace period is 3 days.
apiVersion: apps.projectsveltos.io/v1alpha1
kind: CleanerTest
cleaners: [../../../cleaner/library/cleaners/finished-jobs.yaml]
playScans: true
namespace: shop
now: "2027-03-01T12:00:00Z"
days: 7
objects:
- apiVersion: batch/v1
  kind: Job
  metadata: {name: completed}
  status: {conditions: [{type: Complete, status: "True"}]}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: failed}
  status: {conditions: [{type: Failed, status: "True"}]}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: running}
  status: {conditions: [{type: Complete, status: "False"}]}
- {apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: nightly-1, ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: nightly}]}
  status: {conditions: [{type: Complete, status: "True"}]}
expect:
- {object: job/completed, goesAt: "2027-03-05T03:42:00Z"}
- {object: job/failed, goesAt: "2027-03-05T03:42:00Z"}
- {object: job/running, stays: true}
- {object: job/nightly-1, stays: true}  # It is its CronJob's history.
