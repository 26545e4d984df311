from crawl_assets.store.home import open_home
from crawl_assets.store.tables.reference import fixed_tables
from crawl_assets.store.tables.views import Catalog


def test_the_fixed_tables_are_the_views_of_a_new_home(tmp_path):
    with open_home(tmp_path) as home:
        views = {view.name: view.table.public for view in Catalog(home).views()}
    assert {name: table.public for name, table in fixed_tables().items()} == views
