"""Three tenants train beside a fourth whose programs do all that they should not."""

import os
import time

from support import finish, result_of, start_workload

SECONDS = int(os.environ.get("REMGPU_TEST_SOAK_SECONDS", "180"))


def test_three_tenants_train_undisturbed():
    direct = start_workload("repeat_training 0")
    tenants = ["team", "second", "third"]
    training = [start_workload(f"repeat_training {SECONDS}", tenant=name) for name in tenants]
    rounds = 0
    while any(process.poll() is None for process in training):
        faulting, greedy, doomed = (
            start_workload(name, tenant="rogue")
            for name in ("fail_an_assertion", "overreach", "spin")
        )
        assert "device-side assert" in result_of(faulting)
        assert "OutOfMemoryError" in finish(greedy)
        assert doomed.stdout.readline() == "spinning\n"
        time.sleep(2)
        doomed.kill()
        doomed.communicate()
        rounds += 1
    (losses,) = result_of(direct)["losses"]
    found = [result_of(process) for process in training]
    print(f"{rounds} rounds of mischief; trainings: {[each['rounds'] for each in found]}")
    assert rounds >= 2
    assert all(each["losses"] == [losses] and each["rounds"] > 5 for each in found)
