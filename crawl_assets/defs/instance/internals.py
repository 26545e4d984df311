"""What the definitions need of Dagster and its public names do not offer."""

from collections.abc import Mapping
from typing import Any

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)


def evaluation(
    instance: dg.DagsterInstance,
    check: dg.AssetCheckKey,
    passed: bool,
    metadata: Mapping[str, Any],
    partition: str | None = None,
    **details: Any,
) -> dg.AssetCheckEvaluation:
    """Of the last materialisation. The UI counts one that names none as missing."""
    wanted = dg.AssetRecordsFilter(
        check.asset_key, asset_partitions=[partition] if partition else None
    )
    target = None
    for last in instance.fetch_materializations(wanted, limit=1).records:
        target = AssetCheckEvaluationTargetMaterializationData(
            storage_id=last.storage_id, run_id=last.run_id, timestamp=last.timestamp
        )
    return dg.AssetCheckEvaluation(
        asset_key=check.asset_key,
        check_name=check.name,
        passed=passed,
        metadata=metadata,
        target_materialization_data=target,
        partition=partition,
        **details,
    )
