-- Asks for the summary that replaces the earlier messages when the window is full.

---@param context { transcript: string }
return function(context)
  return context.transcript
    .. "\nSummarise the work above for the assistant who goes on with it: what the user wants and forbids, what is "
    .. "done (with file names), what was found, and what is left. Be brief."
end
