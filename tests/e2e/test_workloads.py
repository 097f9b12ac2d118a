"""Naming the workloads that a change reaches, and refusing a removal that would break one."""

import json

from tests.e2e.harness import role
from tests.support import CANARY, items, output
from tests.workloads import env, env_from, pull, rows, sub_path, volume, workload

LOG_REQUESTS = """
    from tazuna_pulumi.kube.transport import Transport
    send = Transport.send
    def logged(self, request):
        with open({path!r}, "a") as log:
            print(request.method, request.url.partition("/namespaces/")[2], file=log)
        return send(self, request)
    Transport.send = logged
"""


def test_a_preview_and_an_update_name_the_users_of_a_changed_key(project, live):
    project.values(TOKEN=CANARY, OTHER="1")
    project.up()
    (job,) = live.add(workload("job/migrate", env("TOKEN")))
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "migrate"}
    owned = {"ownerReferences": [owner | {"uid": job["metadata"]["uid"]}]}
    live.add(
        workload("serviceaccount/default", {"secrets": [{"name": "app"}]}),
        workload("deployment/web", env("TOKEN"), volume()),
        workload("deployment/files", volume("TOKEN")),
        workload("statefulset/search", sub_path("TOKEN")),
        workload("daemonset/agent", env_from()),
        workload("cronjob/report", env("TOKEN")),
        workload("pod/debug", env("TOKEN")),
        workload("pod/unnamed-owned", env("TOKEN"), metadata=owned),
        workload("deployment/unnamed-other-key", env("OTHER"), sub_path("OTHER")),
        workload("deployment/unnamed-other-secret", env("TOKEN", "db")),
    )
    project.values(TOKEN=f"{CANARY}2", OTHER="1")
    expected = [
        f"{live.name}/app: TOKEN changes",
        "deployment/files volume follows by itself",
        "deployment/web env, volume keeps the old value until it is restarted",
        "statefulset/search subPath keeps the old value until it is restarted",
        "daemonset/agent envFrom keeps the old value until it is restarted",
        "cronjob/report env from its next run",
        "job/migrate env keeps the old value until it is restarted",
        "pod/debug env keeps the old value until it is restarted",
        "serviceaccount/default secrets follows by itself",
    ]
    for printed in (project.pulumi("preview"), project.up()):
        assert "\n".join(expected) in "\n".join(rows(printed))
        assert "unnamed" not in printed
    hint = "to have `pulumi up` restart them"
    assert [hint in printed for printed in project.printed[-2:]] == [True, False]
    assert "deployment/" not in project.preview("--expect-no-changes")
    assert live.restarts() == {}


def test_removing_a_key_that_a_workload_names_needs_consent(project, live):
    project.values(KEPT=CANARY, NAMED="1", LISTED="2", MAYBE="3", AMONG_ALL="4")
    project.config("restart", "true")
    project.up()
    live.add(
        workload("deployment/web", env("NAMED"), env("KEPT")),
        workload("cronjob/report", volume("LISTED")),
        workload("deployment/lenient", env("MAYBE", optional=True)),
        workload("deployment/all", env_from()),
    )

    project.values(KEPT=CANARY, NAMED="1", LISTED="2")
    printed = rows(project.pulumi("up", "--yes"))
    assert f"{live.name}/app: AMONG_ALL is removed" in printed
    assert "deployment/all envFrom will be restarted" in printed
    assert set(live.data()) == {"KEPT", "NAMED", "LISTED"}

    project.values(KEPT="rotated")
    before = live.all()
    for refusal in (project.preview(fails=True), project.up("--continue-on-error", fails=True)):
        assert "this would remove what is still in use" in refusal
        assert f'{live.name}/app/NAMED: it is still named by "deployment/web"' in refusal
        assert f'{live.name}/app/LISTED: it is still named by "cronjob/report"' in refusal
    assert "is still named" in project.up("--target=**Secret::**", fails=True)
    assert live.all() == before

    project.set_as_told(refusal)
    assert "deployment/web env needs it to start its next pod" in rows(project.up())
    assert live.data() == {"KEPT": "rotated"}
    # A restart would have replaced the pods of deployment/web by pods that cannot start.
    assert live.restarts() == {"deployment/all": 2, "deployment/lenient": 1}


def test_removing_a_secret_that_an_object_names_needs_consent_but_destroy_does_not(project, live):
    for name in ("app", "registry", "cert", "spare"):
        project.manifest(name, static={"A": "1"})
    project.up()
    live.add(
        workload("deployment/web", env_from(), env_from("spare", optional=True)),
        workload("serviceaccount/builder", pull("registry")),
        workload("ingress/shop", tls=[{"secretName": "cert"}]),
    )
    for name in ("registry", "cert", "spare"):
        project.remove(name)
    for refusal in (project.preview(fails=True), project.up(fails=True)):
        assert f'{live.name}/registry: it is still named by "serviceaccount/builder"' in refusal
        assert f'{live.name}/cert: it is still named by "ingress/shop"' in refusal
        assert f"{live.name}/spare: it" not in refusal
    assert len(live.all()) == 4

    project.set_as_told(refusal)
    printed = rows(project.up())
    assert {f"{live.name}/spare is removed", "ingress/shop tls still names it"} <= set(printed)
    assert set(live.all()) == {"app"}
    project.destroy()
    assert live.all() == {}


def test_a_late_value_that_turns_out_absent_needs_consent_too(project, live):
    project.provider("stack", "pulumi")
    optional = {"MAYBE": {"mapTo": "MAYBE", "optional": True}}
    project.manifest("app", provider="stack", secrets=[{"items": items("A") | optional}])
    program = 'TazunaSecrets("app", inputs={{"stack": pulumi.Output.from_input({})}})'
    project.program(program.format({"A": "1", "MAYBE": "2"}))
    project.up()
    live.add(workload("deployment/web", env("MAYBE")))
    project.program(program.format({"A": "1"}))
    for run in (project.preview, project.up):
        assert 'MAYBE: it is still named by "deployment/web"' in run(fails=True)
    assert set(live.data()) == {"A", "MAYBE"}


def test_a_workload_of_the_same_stack_gets_only_a_warning(project, live):
    def declare(*keys):
        metadata = {"namespace": live.name, "annotations": {"pulumi.com/skipAwait": "true"}}
        body = workload("deployment/web", *map(env, keys), metadata=metadata)
        project.values(**dict.fromkeys(keys, "1"))
        project.program(f"""
            TazunaSecrets("app")
            k8s.apps.v1.Deployment("web", metadata={body["metadata"]}, spec={body["spec"]})
        """)

    declare("A", "B")
    project.up()
    declare("A")
    assert 'is named by "deployment/web" of this stack' in project.pulumi("up", "--yes")
    assert set(live.data()) == {"A"}


def test_without_the_right_to_list_one_line_says_so_and_restart_is_refused(project, live):
    project.values(TOKEN=CANARY, OLD="1")
    project.up()
    live.add(workload("deployment/web", env("TOKEN")), workload("deployment/api", env("TOKEN")))
    live.add(workload("cronjob/report", env("OLD")))
    project.kubeconfig(live.user("get", "list", "watch", "create", "patch"), current="a")
    project.values(TOKEN="second")
    for printed in (project.preview(), project.up("--diff")):
        assert printed.count(f'in "{live.name}" were not examined') == 1
    assert live.data() == {"TOKEN": "second"}

    project.config("restart", "true")
    project.values(TOKEN="third")
    assert f'forbidden to list deployments in "{live.name}"' in project.up(fails=True)
    project.kubeconfig(live.user(rules=role("secrets-deploy")), current="a")
    assert f'forbidden to patch deployment/web in "{live.name}"' in project.up(fails=True)
    by_name = [role("workloads-restart")[0] | {"resourceNames": ["web"]}]
    project.kubeconfig(live.user(rules=role("secrets-deploy") + by_name), current="a")
    refusal = project.up(fails=True)
    assert ("patch deployment/api" in refusal, "patch deployment/web" in refusal) == (True, False)
    assert (live.data(), live.restarts()) == ({"TOKEN": "second"}, {})

    project.kubeconfig(live.user(rules=role("secrets-preview")), current="a")
    assert "deployment/web env will be restarted" in rows(project.pulumi("preview"))
    rules = role("secrets-deploy") + role("workloads-restart")
    project.kubeconfig(live.user(rules=rules), current="a")
    assert "not examined" not in project.up()
    assert live.data() == {"TOKEN": "third"}
    assert live.restarts() == {"deployment/api": 1, "deployment/web": 1}


def test_only_the_namespace_of_a_change_is_listed_and_each_kind_once(project, live, tmp_path):
    def requests(run):
        log.write_text("")
        run()
        return sorted(line for line in log.read_text().splitlines() if "/secrets" not in line)

    log = tmp_path / "requests"
    project.patch(LOG_REQUESTS.format(path=str(log)))
    project.component("restart=True")
    quiet = output(live.name, "default")
    project.manifest("quiet", static={"A": "1"}, outputs=[quiet])
    project.values(TOKEN=CANARY, OLD="1")
    assert requests(project.up) == requests(project.preview) == requests(project.up) == []

    project.values(TOKEN="rotated")
    kinds = "cronjobs daemonsets deployments ingresses jobs pods serviceaccounts statefulsets"
    lists = [f"GET {live.name}/{kind}?limit=500" for kind in kinds.split()]
    assert requests(project.preview) == requests(project.up) == lists
    assert requests(project.preview) == []
    project.destroy()


def test_the_report_is_in_the_json_of_a_preview_with_an_unknown_value(project, live):
    project.values(TOKEN=CANARY)
    project.component("restart=True, fetch_in_preview=False")
    project.up()
    live.add(workload("deployment/web", env("TOKEN")))
    messages = json.loads(project.pulumi("preview", "--json"))["diagnostics"]
    assert f"{live.name}/app: TOKEN may change" in rows("".join(m["message"] for m in messages))
    project.up()
    assert live.restarts() == {}
