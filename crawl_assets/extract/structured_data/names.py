"""Where pages state what a plain field name asks for, best place first.

A name with a colon, or after `meta:`, is a meta tag. Any other is a path among things, where `*`
stands for every type that can be a page's subject.
"""

ARTICLE_TYPES = (
    "Article", "NewsArticle", "BlogPosting", "LiveBlogPosting", "SocialMediaPosting", "TechArticle",
    "ScholarlyArticle", "MedicalScholarlyArticle", "Report", "ReportageNewsArticle",
    "AnalysisNewsArticle", "OpinionNewsArticle", "ReviewNewsArticle", "BackgroundNewsArticle",
    "AskPublicNewsArticle", "SatiricalArticle", "AdvertiserContentArticle",
    "DiscussionForumPosting",
)  # fmt: skip
PRODUCT_TYPES = (
    "Product", "ProductGroup", "ProductModel", "IndividualProduct", "SomeProducts", "Vehicle",
    "Car", "Motorcycle",
)  # fmt: skip
SUBTYPES = {
    "Article": ARTICLE_TYPES,
    "NewsArticle": tuple(name for name in ARTICLE_TYPES if name.endswith("NewsArticle")),
    "Product": PRODUCT_TYPES,
    "Offer": ("Offer", "AggregateOffer"),
}
# These describe the site, its navigation or a part of the subject, and not the subject itself.
INCIDENTAL_TYPES = frozenset(
    {
        "WebSite", "Organization", "NewsMediaOrganization", "Corporation", "BreadcrumbList",
        "Breadcrumb", "ListItem", "ItemList", "SiteNavigationElement", "SearchAction",
        "EntryPoint", "ImageObject", "Person", "Brand", "Comment", "WPHeader", "WPFooter",
        "WPSideBar", "ContactPoint", "PostalAddress", "PropertyValueSpecification", "ReadAction",
    }
)  # fmt: skip

_PLACES = {
    "title headline": "*.headline *.name *.title og:title twitter:title meta:dc.title meta:title",
    "name": "*.name *.headline og:title twitter:title",
    "description summary": "*.description og:description meta:description twitter:description",
    "author authors byline": "*.author *.creator meta:author article:author meta:dc.creator "
    "meta:citation_author",
    "published date publishedon publishedat datepublished": "*.datePublished *.dateCreated "
    "*.datePosted *.uploadDate article:published_time meta:date meta:dc.date meta:dcterms.date "
    "meta:citation_publication_date",
    "modified updated datemodified": "*.dateModified article:modified_time og:updated_time",
    "price": "*.offers.price *.offers.lowPrice *.offers.priceSpecification.price *.price "
    "product:price:amount og:price:amount",
    "currency pricecurrency": "*.offers.priceCurrency *.offers.priceSpecification.priceCurrency "
    "*.priceCurrency product:price:currency og:price:currency",
    "availability": "*.offers.availability *.availability product:availability og:availability",
    "sku": "*.sku *.offers.sku *.productID product:retailer_item_id",
    "gtin ean": "*.gtin *.gtin13 *.gtin12 *.gtin14 *.gtin8 *.offers.gtin13 product:ean",
    "brand": "*.brand *.manufacturer product:brand og:brand",
    "image": "*.image *.thumbnailUrl og:image og:image:url twitter:image",
    "rating": "*.aggregateRating.ratingValue *.reviewRating.ratingValue *.ratingValue",
    "reviewcount": "*.aggregateRating.reviewCount *.aggregateRating.ratingCount",
    "section category": "*.articleSection *.category article:section product:category",
    "tags keywords": "*.keywords article:tag meta:news_keywords meta:keywords",
    "text body": "*.articleBody *.text",
    "language": "*.inLanguage og:locale meta:language",
    "publisher": "*.publisher meta:publisher og:site_name",
    "site sitename": "og:site_name WebSite.name meta:application-name",
}
PLACES = {name: places.split() for names, places in _PLACES.items() for name in names.split()}

_HEADING = (("h1", None), ("head > title", None))
_TIME = (("time[datetime]", "datetime"),)
# A selector, and the attribute that holds the value.
STRUCTURE: dict[str, tuple[tuple[str, str | None], ...]] = {
    **dict.fromkeys(["title", "headline", "name"], _HEADING),
    **dict.fromkeys(["published", "date", "publishedon", "publishedat", "datepublished"], _TIME),
    **dict.fromkeys(["author", "authors", "byline"], (("a[rel~=author]", None), (".author", None))),
    "price": ((".price", None),),
    "sku": ((".sku", None),),
    "canonical": (("link[rel~=canonical]", "href"),),
    "language": (("html", "lang"),),
}
