select price_currency as currency, count(*) as products, min(price) as lowest, max(price) as highest
from {{ source('shop', 'product_current') }}
group by all
