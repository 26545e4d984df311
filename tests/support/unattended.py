"""A real `crawl up`, and a client for its API and for Dagster's GraphQL."""

import subprocess
import time
from contextlib import suppress

import httpx
import psutil

from crawl_assets.store.home import open_home
from tests.support.services import free_ports


def eventually(condition, seconds=900):
    """Asks seldom enough to leave the cores to Dagster."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.25)
    return value


class DagsterClient:
    def __init__(self, port):
        self.port = port

    def graphql(self, query, **variables):
        answer = httpx.post(
            f"http://127.0.0.1:{self.port}/graphql",
            json={"query": query, "variables": variables},
            timeout=120,
            trust_env=False,
            verify=False,  # it is plain HTTP, and reading the authorities would cost 100 ms a call
        ).json()
        assert "errors" not in answer, answer
        (data,) = answer["data"].values()
        return data

    def jobs(self):
        query = (
            "{ repositoriesOrError { ... on RepositoryConnection { nodes { jobs { name } } } } }"
        )
        return {job["name"] for node in self.graphql(query)["nodes"] for job in node["jobs"]}

    def log_of(self, run):
        query = """query($run: ID!) { logsForRun(runId: $run) { ... on EventConnection {
            events { ... on MessageEvent { message } } } } }"""
        return "\n".join(event["message"] for event in self.graphql(query, run=run)["events"])

    def runs(self, tag, value):
        """Oldest first."""
        query = """query($tags: [ExecutionTag!]) { runsOrError(filter: {tags: $tags}) {
            ... on Runs { results { runId jobName status tags { key value } } } } }"""
        runs = self.graphql(query, tags=[{"key": tag, "value": value}])["results"]
        return [run | {"tags": {t["key"]: t["value"] for t in run["tags"]}} for run in runs[::-1]]

    def settled_runs(self, tag, value):
        def settled():
            runs = self.runs(tag, value)
            ended = ("SUCCESS", "FAILURE", "CANCELED")
            return all(run["status"] in ended for run in runs) and runs

        return eventually(settled)

    def selector(self):
        query = """{ repositoriesOrError { ... on RepositoryConnection {
            nodes { name location { name } } } } }"""
        (node,) = self.graphql(query)["nodes"]
        return {"repositoryName": node["name"], "repositoryLocationName": node["location"]["name"]}

    def launch(self, job):
        """Gives the run's status, once it has ended."""
        query = """mutation($job: JobOrPipelineSelector!, $tags: [ExecutionTag!]) {
            launchRun(executionParams: {selector: $job, executionMetadata: {tags: $tags}}) {
                __typename } }"""
        mark = str(time.time())
        asked = {"job": self.selector() | {"jobName": job}, "tags": [{"key": "at", "value": mark}]}
        assert self.graphql(query, **asked)["__typename"] == "LaunchRunSuccess"
        return self.settled_runs("at", mark)[0]["status"]

    def start_sensor(self, name):
        query = "mutation($it: SensorSelector!) { startSensor(sensorSelector: $it) { __typename } }"
        sensor = self.selector() | {"sensorName": name}
        assert self.graphql(query, it=sensor)["__typename"] == "Sensor"
        return sensor

    def last_tick(self, sensor):
        """When the last of its ticks that has ended began, or 0."""
        query = """query($it: SensorSelector!) { sensorOrError(sensorSelector: $it) {
            ... on Sensor { sensorState {
             ticks(limit: 1, statuses: [SKIPPED, SUCCESS]) { timestamp } } } } }"""
        return max(
            (t["timestamp"] for t in self.graphql(query, it=sensor)["sensorState"]["ticks"]),
            default=0,
        )

    def materialisations(self, key):
        """Newest first, each as its whole numbers."""
        query = """query($key: AssetKeyInput!) { assetOrError(assetKey: $key) { ... on Asset {
            assetMaterializations { metadataEntries { label ... on IntMetadataEntry { intValue } } }
        } } }"""
        found = self.graphql(query, key={"path": key.split("/")}).get("assetMaterializations", [])
        return [{e["label"]: e.get("intValue") for e in one["metadataEntries"]} for one in found]


class Up(DagsterClient):
    def __init__(self, crawler, **env):
        self.crawler = crawler
        self.env = crawler.env | env
        self.port, self.api_port, self.metrics_port = free_ports(3)
        self.log = crawler.folder / "up.log"
        with open_home(crawler.home) as home:
            token = home.ledger.tokens.create("test")
        self.api = httpx.Client(
            base_url=f"http://127.0.0.1:{self.api_port}",
            headers={"Authorization": f"Bearer {token}"},
            timeout=120,
            trust_env=False,
        )

    def start(self, **options):
        ports = ("--port", self.port, "--api-port", self.api_port)
        ports += ("--metrics-addr", f"127.0.0.1:{self.metrics_port}")
        with self.log.open("a") as log:
            self.process = self.crawler.start(
                "up", *ports, env=self.env, stdout=log, stderr=subprocess.STDOUT, **options
            )
        eventually(self.is_healthy)
        return self

    def is_healthy(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(httpx.TransportError):
            return self.api.get("/healthz").status_code == 200

    def family(self):
        """Every process that this `crawl up` has started."""
        return psutil.Process(self.process.pid).children(recursive=True)

    def service(self, word):
        (found,) = (p for p in psutil.Process(self.process.pid).children() if word in p.cmdline())
        return found

    def post(self, path, status=202, **body):
        answer = self.api.post(f"/api/crawls{path}", json=body)
        assert answer.status_code == status, answer.text
        return answer.json()

    def get(self, path):
        return self.api.get(f"/api/crawls{path}").raise_for_status().json()

    def reaching(self, path, *states):
        """The crawl or level at `path`, once it is in one of these states or has failed."""
        ends = (*states, "failed")
        found = eventually(lambda: (now := self.get(path))["state"] in ends and now)
        assert found["state"] in states, found
        return found
