type: dagster_dbt.DbtProjectComponent
attributes:
  project: "{{ context.project_root }}/dbt"
  translation:
    group_name: analytics
post_processing:
  assets:
    - attributes:
        automation_condition: "{{ dg.AutomationCondition.eager() }}"
