-- A Jupyter notebook as plain text, which the file tools read, search and edit:
--   [cell 1: code]
--   print(1 + 1)
--   [out] 2

local endings = require("space.endings")
local lists = require("space.lists")
local output = require("space.output")
local spans = require("space.notebook.spans")
local update = require("space.notebook.update")

local notebook = {}

notebook.GLOB = "*.ipynb"
notebook.EMPTY = '{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n'

local MAX_OUTPUT_LINES = 20
local MIN_BASE64_BYTES = 200
local KINDS = { code = true, markdown = true, raw = true }
local NO_HEADER = "Nothing was changed. Each cell of a notebook starts with a line such as [cell 1: code], and a new "
  .. "one with [cell: code] or [cell: markdown]."

---@class space.Cell
---@field kind string
---@field source string
---@field number? integer a new cell has none
---@field span? space.JsonSpan
---@field fields? table<string, space.JsonSpan>

---@class space.Notebook
---@field json string
---@field span space.JsonSpan of the list of cells
---@field cells space.Cell[]
---@field has_ids boolean

---@param path string
---@return boolean
function notebook.is_named(path)
  return path:sub(-6):lower() == ".ipynb"
end

---@param text string|string[]
---@return string
local function joined(text)
  return type(text) == "table" and table.concat(text) or text --[[@as string]]
end

---@param json string
---@return space.Notebook
local function parse(json)
  local top, cells = spans.within(json, assert(json:find("%S"))), {}
  for number, span in ipairs(spans.within(json, top.cells.first)) do
    local fields = spans.within(json, span.first)
    local kind = space.json.decode(spans.text(json, fields.cell_type))
    local source = joined(space.json.decode(spans.text(json, fields.source)))
    assert(KINDS[kind] and type(source) == "string")
    cells[number] = { kind = kind, source = source, number = number, span = span, fields = fields }
  end
  local minor = top.nbformat_minor and tonumber(spans.text(json, top.nbformat_minor)) or 0
  return { json = json, span = top.cells, cells = cells, has_ids = minor >= 5 }
end

---@param json string
---@return space.Notebook? # nil for what is damaged, or older than version 4
function notebook.parse(json)
  local is_whole, book = pcall(parse, json)
  return is_whole and book or nil
end

---@param text string
---@param hidden? string[] collects what is taken out, which its place there then stands for
---@return string
function notebook.without_base64(text, hidden)
  return (
    text:gsub("[%w+/]+", function(run)
      if #run >= MIN_BASE64_BYTES and hidden then
        table.insert(hidden, run)
        return ("[base64 no. %d]"):format(#hidden)
      end
      return #run >= MIN_BASE64_BYTES and "[base64]" or nil
    end)
  )
end

---@param result table one of a cell's outputs
---@return string
local function output_text(result)
  if result.ename then
    return ("%s: %s"):format(result.ename, result.evalue)
  end
  local types = {}
  for name in pairs(result.data or {}) do
    if name ~= "text/plain" then
      types[#types + 1] = ("<%s>"):format(name)
    end
  end
  table.sort(types)
  local text = joined(result.text or (result.data or {})["text/plain"] or "")
  return types[1] and table.concat(types, " ") .. "\n" .. text or text
end

---@param json string of a cell's outputs
---@return string[]
local function output_lines(json)
  local lines = {}
  for _, result in ipairs(space.json.decode(json)) do
    lists.extend(lines, output.lines(notebook.without_base64(output.plain(output_text(result)))))
  end
  return output.lines(output.first(lines, MAX_OUTPUT_LINES))
end

---@param line string
---@return string? kind # where the line starts a cell
---@return integer? number
local function header(line)
  local number, kind = line:match("^%[cell ?(%d*): ?(%l+)%] *$")
  return KINDS[kind] and kind or nil, math.tointeger(tonumber(number or ""))
end

---@param line string
---@return boolean
function notebook.is_output(line)
  return line:find("^%[out%] ") ~= nil or line == "[out]"
end

---A line of a cell that could pass for one of ours is shown with a backslash before it.
---@param line string
---@return boolean
local function needs_escape(line)
  local bare = line:match("^\\*(.*)")
  return header(bare) ~= nil or notebook.is_output(bare)
end

---@param book space.Notebook
---@param with_outputs? boolean
---@return string text
---@return string[] hidden the base64 in the cells' sources
function notebook.show(book, with_outputs)
  local lines, hidden = {}, {}
  for number, cell in ipairs(book.cells) do
    table.insert(lines, ("[cell %d: %s]"):format(number, cell.kind))
    for _, line in ipairs(output.split(notebook.without_base64(endings.plain(cell.source), hidden))) do
      table.insert(lines, needs_escape(line) and "\\" .. line or line)
    end
    if with_outputs and cell.fields.outputs then
      local is_read, shown = pcall(output_lines, spans.text(book.json, cell.fields.outputs))
      for _, line in ipairs(is_read and shown or { "<unreadable>" }) do
        table.insert(lines, "[out] " .. line)
      end
    end
  end
  return table.concat(lines, "\n") .. (lines[1] and "\n" or ""), hidden
end

---Outputs can't be edited, but a model copies them along with the code.
---@param text string
---@return string
function notebook.without_outputs(text)
  local kept = lists.filter(output.split(text), function(line)
    return not notebook.is_output(line)
  end)
  return table.concat(kept, "\n")
end

---@param text string as `show` gives it
---@return integer[] # for each line, the number of its cell
function notebook.cells_by_line(text)
  local numbers, count = {}, 0
  for line in text:gmatch("([^\n]*)\n") do
    count = count + (header(line) and 1 or 0)
    table.insert(numbers, count)
  end
  return numbers
end

---The notebook's JSON, once its cells are as in `text`.
---@param book space.Notebook
---@param text string
---@return string json
---@return integer[] # the cells whose code has changed since their outputs were made
function notebook.write(book, text)
  local _, hidden = notebook.show(book)
  local cells = {}
  for _, line in ipairs(output.lines(notebook.without_outputs(text))) do
    local kind, number = header(line)
    if kind then
      table.insert(cells, { kind = kind, number = number })
    elseif cells[1] then
      table.insert(cells[#cells], needs_escape(line) and line:sub(2) or line)
    elseif line:find("%S") then
      error(NO_HEADER, 0)
    end
  end
  for _, cell in ipairs(cells) do
    cell.source = table.concat(cell, "\n"):gsub("%[base64 no%. (%d+)%]", function(place)
      return hidden[tonumber(place)]
    end)
  end
  return update(book, cells)
end

return notebook
