---@meta

---Reads web pages. It needs no `risk`. A page over 10 MB, or one that takes over 5 s to parse, raises an error.
space.html = {}

---@class space.Element
---@field text string With its whitespace collapsed.
---@field attributes table<string, string>

---Turns a response's body into UTF-8, by its BOM, the header's charset, a `<meta>` tag, or else a guess.
---Returns nil for a body that is not text.
---@param bytes string
---@param content_type? string
---@return string?
function space.html.decode(bytes, content_type) end

---The page as Markdown, without its scripts and styles. A page nested over 200 deep comes as plain text.
---@param html string
---@param options? { url?: string, only?: string, skip?: string } `url` makes links absolute. `only` and `skip` are CSS selectors; where `only` matches nothing, the whole page is used.
---@return string
function space.html.markdown(html, options) end

---The first 1,000 elements that match a CSS selector, in document order.
---@param html string
---@param selector string
---@return space.Element[]
function space.html.select(html, selector) end
